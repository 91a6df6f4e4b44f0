#include "relocate.h"

static void emit_address_of(cursor at, uint32_t word, uintptr_t pc) {
    enum reg to = field(word, 0, 5);
    uintptr_t distance = (uintptr_t)(signed_field(word, 5, 19) * 4 + field(word, 29, 2));
    bool in_pages = word >> 31;
    if (to != ZERO) emit_load_address(at, to, in_pages ? (pc / 4096 + distance) * 4096 : pc + distance);
}

static void emit_literal_load(cursor at, uint32_t word, uintptr_t pc) {
    /* The same loads through a base register: w, x, sw and a prefetch; then s, d and q. */
    static const uint32_t based[2][4] = {{0xB9400000, 0xF9400000, 0xB9800000}, {0xBD400000, 0xFD400000, 0x3DC00000}};
    bool is_vector = field(word, 26, 1);
    uint32_t load = based[is_vector][word >> 30], to = field(word, 0, 5);
    enum reg base = is_vector ? X16 : to;
    if (!load || base == ZERO) return;
    if (is_vector) emit_borrow(at);
    emit_load_address(at, base, pc + (uintptr_t)(signed_field(word, 5, 19) * WORD_BYTES));
    emit_word(at, with_field(load | to, 5, 5, base));
    if (is_vector) emit_give_back(at);
}

void emit_relocated(cursor at, uint32_t word, uintptr_t pc) {
    if (matches(word, 0x1F000000, 0x10000000)) emit_address_of(at, word, pc); /* adr, adrp */
    else if (matches(word, 0x3B000000, 0x18000000)) emit_literal_load(at, word, pc);
    else emit_word(at, word);
}
