/* The handshake and encryption between two daemons, without I/O. See docs/protocol.md.
 *
 * Both sides add a fresh nonce to the session's keys, and frames are numbered, so nothing
 * recorded can be played again: not in another session, nor twice in this one. */
#pragma once

#include "common/key.h"

enum {
    SESSION_KEY_ID_BYTES = 8,
    SESSION_HELLO_BYTES = 8 + 32 + KEYRING_MAX * SESSION_KEY_ID_BYTES,
    SESSION_WELCOME_BYTES = 8 + 32 + 32,
    SESSION_TAG_BYTES = 16,
};

typedef struct {
    uint8_t hello[SESSION_HELLO_BYTES];
    uint8_t key_id[SESSION_KEY_ID_BYTES];
    uint8_t send_key[KEY_BYTES], receive_key[KEY_BYTES];
    uint64_t sent, received;
} Session;

/* The caller's first step: fills session->hello, to be sent. */
void session_begin(Session *session, const Keyring *keyring);

/* The callee's step. Fails if the hello is not pmon's or shares no key with us. */
MUST_CHECK bool session_accept(Session *session, const Keyring *keyring,
                               const uint8_t hello[SESSION_HELLO_BYTES],
                               uint8_t welcome[SESSION_WELCOME_BYTES]);

/* The caller's second step. Success proves that the callee holds a key. */
MUST_CHECK bool session_confirm(Session *session, const Keyring *keyring,
                                const uint8_t welcome[SESSION_WELCOME_BYTES]);

/* Whether the key that this session rests on is still in the ring. */
bool session_key_is_current(const Session *session, const Keyring *keyring);

/* Encrypts a frame in place, keeping its length prefix right. */
void session_seal(Session *session, GByteArray *frame);

/* Decrypts in place what follows a frame's length, and shortens `size`. */
MUST_CHECK bool session_open(Session *session, uint8_t *bytes, size_t *size);
