"""Numbers as people write them."""

import pyarrow as pa
import pyarrow.compute as pc

BLANK_WORDS = ["", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "--", "–", "—", "?"]
BLANK_NUMBERS = [-99.0, -99.9, -999.0, -999.9, -9999.0]
# Only where a number belongs: a type or a line may well be called M.
_NO_NUMBER = ["m", "*", "nd", "n.d.", "n.a.", "missing", "#div/0!", "#value!", "#num!", "<na>"]
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"


def is_numeric(cells: pa.Array) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def without_blanks(text: pa.Array, *, of_numbers: bool = False) -> pa.Array:
    """In lower case, and null wherever the cell says that it is missing."""
    lower = pc.utf8_lower(text)
    blanks = BLANK_WORDS + _NO_NUMBER * of_numbers
    return pc.if_else(pc.is_in(lower, pa.array(blanks)), None, lower)


def looks_numeric(text: pa.Array) -> pa.Array:
    return pc.match_substring_regex(text, r"^[-+−]?[.,]?\d[\d.,' \x{a0}\x{202f}]*(e[-+]?\d+|%)?$")


def parse_numbers(text: pa.Array, *, decimal_comma: bool) -> tuple[pa.Array, pa.Array, str]:
    """The numbers, a mask of the cells that are neither a number nor missing, and the remedy."""
    text = without_blanks(text, of_numbers=True)
    unusual = pc.invert(pc.match_substring_regex(text, _NUMBER)).fill_null(False)
    problem = (
        "it has to be a number, without a unit or a thousands separator. "
        "If it is missing, leave the cell empty."
    )
    if not unusual.true_count and not decimal_comma:
        return text.cast(pa.float64()), unusual, problem
    text = pc.replace_substring(text, "−", "-")
    for _ in range(2):  # a space or an apostrophe between digits can only mark thousands
        text = pc.replace_substring_regex(text, r"(\d)[' \x{a0}\x{202f}](\d{3})\b", r"\1\2")
    commas = pc.match_substring(text, ",").true_count
    thousands = pc.match_substring_regex(text, _THOUSANDS).true_count
    points = pc.match_substring(text, ".").true_count
    # A point or a comma is taken for thousands only where the column shows it beside the other.
    grouped = pc.match_substring_regex(text, r"\.\d{3},").true_count
    if decimal_comma or grouped or (commas > thousands and not points):
        if grouped:
            text = pc.replace_substring_regex(text, r"\.(\d{3})\b", r"\1")
        text = pc.replace_substring(pc.replace_substring(text, ".", " "), ",", ".")
        problem += " This file writes decimals with a comma."
    elif commas == thousands and pc.match_substring_regex(text, r",\d{3}[.,]").true_count:
        text = pc.replace_substring(text, ",", "")
    wrong = pc.invert(pc.match_substring_regex(text, _NUMBER)).fill_null(False)
    return pc.if_else(wrong, None, text).cast(pa.float64()), wrong, problem
