#include "common/wire.h"

#include <string.h>

void message_clear(Message *message)
{
    g_clear_pointer(&message->head, json_release);
    g_clear_pointer(&message->body, g_bytes_unref);
}

uint32_t wire_get_length(const uint8_t *bytes)
{
    uint32_t length;
    memcpy(&length, bytes, sizeof length);
    return GUINT32_FROM_BE(length);
}

void wire_put_length(uint8_t *bytes, size_t length)
{
    uint32_t big_endian = GUINT32_TO_BE((uint32_t)length);
    memcpy(bytes, &big_endian, sizeof big_endian);
}

static int append_text(const char *text, size_t size, void *frame)
{
    g_byte_array_append(frame, (const uint8_t *)text, (guint)size);
    return 0;
}

GByteArray *message_encode(const Message *message)
{
    const guint lengths = 2 * WIRE_LENGTH_BYTES;
    GByteArray *frame = g_byte_array_set_size(g_byte_array_sized_new(256), lengths);
    json_dump_callback(message->head, append_text, frame, JSON_COMPACT | JSON_REAL_PRECISION(15));
    wire_put_length(frame->data + WIRE_LENGTH_BYTES, frame->len - lengths);
    if (message->body)
        g_byte_array_append(frame, g_bytes_get_data(message->body, NULL),
                            (guint)g_bytes_get_size(message->body));
    wire_put_length(frame->data, frame->len - WIRE_LENGTH_BYTES);
    return frame;
}

bool message_decode(const uint8_t *bytes, size_t size, Message *message)
{
    *message = (Message){0};
    if (size < WIRE_LENGTH_BYTES || wire_get_length(bytes) > size - WIRE_LENGTH_BYTES)
        return false;
    size_t head_size = wire_get_length(bytes), head_end = WIRE_LENGTH_BYTES + head_size;
    message->head = json_loadb((const char *)bytes + WIRE_LENGTH_BYTES, head_size, 0, NULL);
    if (!json_is_object(message->head)) {
        message_clear(message);
        return false;
    }
    if (size > head_end)
        message->body = g_bytes_new(bytes + head_end, size - head_end);
    return true;
}
