/* Messages to and between daemons: a JSON head and optional bytes. See docs/protocol.md. */
#pragma once

#include "common/json.h"

enum {
    WIRE_PORT = 7666,
    WIRE_LENGTH_BYTES = 4,
    WIRE_MAX_REQUEST = 64 << 10,
    WIRE_MAX_REPLY = 4 << 20,
    /* Files travel in pieces small enough for a slow link to finish one before a time-out. */
    WIRE_PIECE_BYTES = 32 << 10,
    /* How long a daemon waits for a silent peer. */
    WIRE_PEER_TIMEOUT_S = 4,
};

#define WIRE_SOCKET_NAME "pmond.sock"

typedef struct {
    json_t *head;
    GBytes *body; /* may be NULL */
} Message;

void message_clear(Message *message);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Message, message_clear)

/* A frame: the length of the rest, the length of the head, the head and the body. */
GByteArray *message_encode(const Message *message);

/* Decodes what follows a frame's length. */
MUST_CHECK bool message_decode(const uint8_t *bytes, size_t size, Message *message);

uint32_t wire_get_length(const uint8_t *bytes);
void wire_put_length(uint8_t *bytes, size_t length);
