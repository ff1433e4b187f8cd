"""`Terms` as a C function. It follows the kernel in features/text/terms.py, line by line."""

import textwrap

import numpy as np

from moonlet.export.c_memory import Constants
from moonlet.export.graph import INT, Terms
from moonlet.features.text.terms import ALONE, BY_PLACE, MASK, OF_PAIR, OF_PIECE, SPACE

CODE_STATEMENTS = 24
"""What the function's code counts as, in the estimate of flash."""
_FRAME_BYTES = 256

# An unsigned long has at least 32 bits and wraps around, so a hash's 31 bits are always right.
_FUNCTION = """\
/* Sums the weights of the distinct known terms of a UTF-8 text, and looks up the whole text. */
static inline void {name}(const char *text, float *out)
{{
    const unsigned char *next = (const unsigned char *)(text ? text : "");
    unsigned char taken[{taken}] = {{0}};
    unsigned long a = 0, b = 0, c = {space}, symbol, hashes[4], word = 0, last_word = 0, whole = 0;
    unsigned letters = 0, place = 0;
    long key, low, high, middle, at;
    int count, more, j, is_end = 0;
    for (j = 0; j < {width}; j++) out[j] = 0;
    while (!is_end) {{
        key = *next++;
        is_end = !key;
        more = (key >= 0xC0) + (key >= 0xE0) + (key >= 0xF0);
        if (more) key &= 0x3F >> more;
        while (more-- && (*next & 0xC0) == 0x80) key = key << 6 | (*next++ & 0x3F);
{find_character}
        symbol = at < 0 ? {alone}UL : (unsigned long){symbols}[at];
        if (symbol == {space} && c == {space}) continue;
        count = 0;
        if (c != {space} && (symbol == {space} || symbol >= {alone}UL || c >= {alone}UL)) {{
            hashes[count++] = word;
            hashes[count++] = last_word * {pair[0]}UL + word * {pair[1]}UL;
            last_word = word, word = 0, letters = 0;
        }}
        if (symbol != {space}) word += symbol * (unsigned long){by_place}[letters++ % {places}];
        hashes[count] = b * {piece[1]}UL + c * {piece[2]}UL + symbol * {piece[3]}UL;
        hashes[count + 1] = hashes[count] + a * {piece[0]}UL;
        whole += symbol * (unsigned long){by_place}[place++ % {places}];
        a = b, b = c, c = symbol;
        for (count += 2; count--;) {{
            key = (long)(hashes[count] & {mask}UL);
{find_term}
            if (at < 0 || (taken[at / 8] >> at % 8 & 1)) continue;
            taken[at / 8] = (unsigned char)(taken[at / 8] | 1 << at % 8);
            for (j = 0; j < {width}; j++) out[j] += {weights}[at * {width} + j];
        }}
    }}
    key = (long)(whole & {mask}UL);
{find_whole}
    out[{width}] = (float)(at < 0 ? {default} : {codes}[at]);
}}"""
_FIND = """\
for (low = 0, high = {last}; low < high;) {{
    middle = (low + high) / 2;
    if ({keys}[middle] < key) low = middle + 1;
    else high = middle;
}}
at = {keys}[low] == key ? low : -1;"""


def function(name: str, terms: Terms, constants: Constants) -> str:
    def find(keys: np.ndarray, depth: int) -> str:
        """Statements that set `at` to the place of `key` among the sorted keys, or to -1."""
        lines = _FIND.format(keys=constants.array(keys.astype(INT)), last=len(keys) - 1)
        return textwrap.indent(lines, "    " * depth)

    return _FUNCTION.format(
        name=name,
        taken=_taken_bytes(terms),
        width=terms.weights.shape[1],
        find_character=find(terms.alphabet.characters, 2),
        find_term=find(terms.hashes, 3),
        find_whole=find(terms.wholes, 1),
        symbols=constants.array(terms.alphabet.symbols.astype(INT)),
        by_place=constants.array(BY_PLACE),
        weights=constants.array(terms.weights),
        codes=constants.array(terms.codes),
        default=terms.default,
        places=len(BY_PLACE),
        space=SPACE,
        alone=ALONE,
        mask=MASK,
        pair=OF_PAIR,
        piece=OF_PIECE,
    )


def stack_bytes(terms: Terms) -> int:
    return _taken_bytes(terms) + _FRAME_BYTES


def _taken_bytes(terms: Terms) -> int:
    """A bit for each term."""
    return -(-len(terms.hashes) // 8)
