"""Values that can be swapped for another of the same form."""

NUMBER = r"(?:\d{1,3}(?:,\d{3}){1,5}(?!\d)|\d{1,18})(?:\.\d{1,12})?"
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
# At least a fifth away, which no rounding to two figures explains.
_PERCENTAGES = (50, 60, 70, 75, 125, 130, 140, 150, 160)
# "About" may stretch a long way, but not to a third or to three times as much.
_FAR_PERCENTAGES = (25, 30, 300, 400)


def other_numbers(number: str, *, far: bool = False) -> list[str]:
    """Numbers written like this one, and as round, that cannot be taken for a rounding of it."""
    whole, _, decimals = number.replace(",", "").partition(".")
    units, places = int(whole + decimals), len(decimals)
    if units == 0 or (len(whole) > 1 and whole[0] == "0") or number == "1":
        return []
    step = 10 ** (len(str(units)) - len(str(units).rstrip("0")))
    shares = _FAR_PERCENTAGES if far else _PERCENTAGES
    near = {(units * share // 100 + step // 2) // step * step for share in shares}
    if not far:
        near |= {units + step * shift for shift in (-2, -1, 1, 2)}
    leading = 10 ** (len(str(units)) - 1)
    roundings = {units // leading * leading, -(-units // leading) * leading}
    options = []
    for other in sorted(near - roundings):
        # One is left out because the noun after it would have to lose its plural.
        if other > 0 and other != 10**places and abs(other - units) * 5 >= units:
            head, tail = divmod(other, 10**places)
            text = f"{head:,}" if "," in number else str(head)
            options.append(f"{text}.{tail:0{places}}" if places else text)
    return [option for option in options if len(option) == len(number)] or options
