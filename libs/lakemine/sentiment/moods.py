"""Which of a user's classes are the negative and the positive one."""

from lakemine.learners.spellings import NO, YES

MOOD_WORDS = {
    word: sign
    for sign, words in {
        -1: "negative neg bad - 부정 부정적",
        0: "neutral neu both mixed 중립",
        1: "positive pos good + 긍정 긍정적",
    }.items()
    for word in words.split()
}


def signs_of(keys: list[str]) -> list[int] | None:
    """-1, 0 or 1 for each class. Numbers are a scale, whose middle is neutral."""
    if all(key in MOOD_WORDS for key in keys):
        return [MOOD_WORDS[key] for key in keys]
    try:
        numbers = [float(1 if key in YES else 0 if key in NO - {"-1"} else key) for key in keys]
    except ValueError:
        return None
    middle = 0 if min(numbers) < 0 else (min(numbers) + max(numbers)) / 2
    return [(number > middle) - (number < middle) for number in numbers]
