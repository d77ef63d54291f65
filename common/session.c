#include "common/session.h"

#include "common/wire.h"

#include <sodium.h>
#include <string.h>

enum { MAGIC_BYTES = 8, NONCE_BYTES = 32, OPENING_BYTES = MAGIC_BYTES + NONCE_BYTES };

static const uint8_t magic[MAGIC_BYTES] = {'P', 'M', 'O', 'N', 0, 0, 0, 1};

static void identify(const uint8_t *key, uint8_t id[SESSION_KEY_ID_BYTES])
{
    uint8_t hash[32];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)"id", 2, key, KEY_BYTES);
    memcpy(id, hash, SESSION_KEY_ID_BYTES);
}

static const uint8_t *find_key(const Keyring *keyring, const uint8_t *wanted_id)
{
    for (int i = 0; i < keyring->count; i++) {
        uint8_t id[SESSION_KEY_ID_BYTES];
        identify(keyring->keys[i], id);
        if (memcmp(id, wanted_id, sizeof id) == 0)
            return keyring->keys[i];
    }
    return NULL;
}

static void derive(const Session *session, const uint8_t *key, const uint8_t *welcome,
                   uint8_t purpose, uint8_t out[KEY_BYTES])
{
    uint8_t transcript[1 + SESSION_HELLO_BYTES + OPENING_BYTES] = {purpose};
    memcpy(transcript + 1, session->hello, SESSION_HELLO_BYTES);
    memcpy(transcript + 1 + SESSION_HELLO_BYTES, welcome, OPENING_BYTES);
    crypto_generichash(out, KEY_BYTES, transcript, sizeof transcript, key, KEY_BYTES);
}

static void adopt_key(Session *session, const uint8_t *key, const uint8_t *welcome, bool is_caller)
{
    identify(key, session->key_id);
    derive(session, key, welcome, '>', is_caller ? session->send_key : session->receive_key);
    derive(session, key, welcome, '<', is_caller ? session->receive_key : session->send_key);
}

static void write_opening(uint8_t *bytes)
{
    memcpy(bytes, magic, MAGIC_BYTES);
    randombytes_buf(bytes + MAGIC_BYTES, NONCE_BYTES);
}

void session_begin(Session *session, const Keyring *keyring)
{
    *session = (Session){0};
    write_opening(session->hello);
    for (int i = 0; i < keyring->count; i++)
        identify(keyring->keys[i],
                 session->hello + OPENING_BYTES + (size_t)i * SESSION_KEY_ID_BYTES);
}

bool session_accept(Session *session, const Keyring *keyring,
                    const uint8_t hello[SESSION_HELLO_BYTES],
                    uint8_t welcome[SESSION_WELCOME_BYTES])
{
    const uint8_t *key = NULL;
    for (size_t i = 0; i < KEYRING_MAX && !key; i++)
        key = find_key(keyring, hello + OPENING_BYTES + i * SESSION_KEY_ID_BYTES);
    if (!key || memcmp(hello, magic, MAGIC_BYTES) != 0)
        return false;
    *session = (Session){0};
    memcpy(session->hello, hello, SESSION_HELLO_BYTES);
    write_opening(welcome);
    derive(session, key, welcome, '!', welcome + OPENING_BYTES);
    adopt_key(session, key, welcome, false);
    return true;
}

bool session_confirm(Session *session, const Keyring *keyring,
                     const uint8_t welcome[SESSION_WELCOME_BYTES])
{
    for (int i = 0; i < keyring->count; i++) {
        uint8_t proof[KEY_BYTES];
        derive(session, keyring->keys[i], welcome, '!', proof);
        if (sodium_memcmp(proof, welcome + OPENING_BYTES, sizeof proof) == 0) {
            adopt_key(session, keyring->keys[i], welcome, true);
            return true;
        }
    }
    return false;
}

bool session_key_is_current(const Session *session, const Keyring *keyring)
{
    return find_key(keyring, session->key_id) != NULL;
}

typedef struct {
    uint8_t bytes[crypto_aead_chacha20poly1305_ietf_NPUBBYTES];
} Nonce;

static Nonce nonce_of(uint64_t frame_number)
{
    Nonce nonce = {0};
    uint64_t big_endian = GUINT64_TO_BE(frame_number);
    memcpy(nonce.bytes + 4, &big_endian, sizeof big_endian);
    return nonce;
}

void session_seal(Session *session, GByteArray *frame)
{
    size_t size = frame->len - WIRE_LENGTH_BYTES;
    g_byte_array_set_size(frame, frame->len + SESSION_TAG_BYTES);
    uint8_t *content = frame->data + WIRE_LENGTH_BYTES;
    crypto_aead_chacha20poly1305_ietf_encrypt(content, NULL, content, size, NULL, 0, NULL,
                                              nonce_of(session->sent++).bytes, session->send_key);
    wire_put_length(frame->data, size + SESSION_TAG_BYTES);
}

bool session_open(Session *session, uint8_t *bytes, size_t *size)
{
    if (crypto_aead_chacha20poly1305_ietf_decrypt(bytes, NULL, NULL, bytes, *size, NULL, 0,
                                                  nonce_of(session->received).bytes,
                                                  session->receive_key) != 0)
        return false;
    session->received++;
    *size -= SESSION_TAG_BYTES;
    return true;
}
