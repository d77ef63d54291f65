#include "common/ledger.h"

enum { FIRST_BITS = 3 };

Ledger ledger_new(size_t row_size)
{
    return (Ledger){g_array_new(FALSE, TRUE, (guint)row_size), row_size,
                    g_new0(uint32_t, 1 << FIRST_BITS), FIRST_BITS};
}

void ledger_clear(Ledger *ledger)
{
    g_clear_pointer(&ledger->rows, g_array_unref);
    g_clear_pointer(&ledger->slots, g_free);
}

void *ledger_add(Ledger *ledger, uint64_t key)
{
    guint count = ledger->rows->len;
    if (count >> (ledger->bits - 1)) {
        g_free(ledger->slots);
        ledger->slots = g_new0(uint32_t, (size_t)1 << ++ledger->bits);
        for (guint i = 0; i < count; i++)
            *ledger_slot(ledger, *ledger_row(ledger, i)) = i + 1;
    }
    *ledger_slot(ledger, key) = count + 1;
    g_array_set_size(ledger->rows, count + 1);
    *ledger_row(ledger, count) = key;
    return ledger_row(ledger, count);
}
