#include "common/session.h"
#include "common/wire.h"
#include "tests/support/unit.h"

static const Keyring old_key = {1, {{1}}}, new_key = {1, {{2}}}, both_keys = {2, {{2}, {1}}};

static bool shake_hands(Session *caller, const Keyring *callers, Session *callee,
                        const Keyring *callees)
{
    uint8_t welcome[SESSION_WELCOME_BYTES] = {0};
    session_begin(caller, callers);
    bool is_accepted = session_accept(callee, callees, caller->hello, welcome);
    assert_int_equal(session_confirm(caller, callers, welcome), is_accepted);
    return is_accepted;
}

static GByteArray *sealed(Session *session)
{
    g_auto(Message) message = {json_pack("{ss}", "op", "secret"), g_bytes_new("body", 4)};
    GByteArray *frame = message_encode(&message);
    session_seal(session, frame);
    return frame;
}

static bool opens(Session *session, const GByteArray *frame)
{
    size_t size = wire_get_length(frame->data);
    g_autofree uint8_t *bytes = g_memdup2(frame->data + WIRE_LENGTH_BYTES, size);
    g_auto(Message) message = {0};
    return session_open(session, bytes, &size) && message_decode(bytes, size, &message) &&
           g_bytes_get_size(message.body) == 4;
}

TEST(any_shared_key_will_do_and_nothing_else)
{
    Session caller, callee;
    assert_true(shake_hands(&caller, &both_keys, &callee, &old_key));
    assert_false(session_key_is_current(&caller, &new_key));
    assert_true(shake_hands(&caller, &new_key, &callee, &both_keys));
    assert_false(shake_hands(&caller, &new_key, &callee, &old_key));
}

TEST(a_frame_is_hidden_and_opens_once_in_one_direction)
{
    Session caller, callee;
    assert_true(shake_hands(&caller, &old_key, &callee, &old_key));
    g_autoptr(GByteArray) frame = sealed(&caller);
    assert_null(memmem(frame->data, frame->len, "secret", 6));
    assert_false(opens(&caller, frame));
    assert_true(opens(&callee, frame));
    assert_false(opens(&callee, frame));
}

TEST(a_recorded_session_cannot_be_played_again)
{
    Session caller, callee, victim;
    uint8_t welcome[SESSION_WELCOME_BYTES];
    assert_true(shake_hands(&caller, &old_key, &callee, &old_key));
    g_autoptr(GByteArray) frame = sealed(&caller);
    assert_true(session_accept(&victim, &old_key, caller.hello, welcome));
    assert_false(opens(&victim, frame));
}

TEST(any_changed_byte_is_noticed)
{
    Session caller, callee;
    assert_true(shake_hands(&caller, &old_key, &callee, &old_key));
    g_autoptr(GByteArray) frame = sealed(&caller);
    for (guint i = WIRE_LENGTH_BYTES; i < frame->len; i++) {
        frame->data[i] ^= 1;
        assert_false(opens(&callee, frame));
        frame->data[i] ^= 1;
    }
    assert_true(opens(&callee, frame));
}

TEST(a_head_must_be_an_object_that_fits)
{
    Message message;
    assert_false(message_decode((const uint8_t *)"\0\0\0\3{}", 6, &message));
    assert_false(message_decode((const uint8_t *)"\0\0\0\2[]", 6, &message));
    assert_false(message_decode((const uint8_t *)"\0\0", 2, &message));
}

RUN_TESTS(T(any_shared_key_will_do_and_nothing_else),
          T(a_frame_is_hidden_and_opens_once_in_one_direction),
          T(a_recorded_session_cannot_be_played_again), T(any_changed_byte_is_noticed),
          T(a_head_must_be_an_object_that_fits))
