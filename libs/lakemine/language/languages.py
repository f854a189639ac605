"""What a text's language changes: Korean words are split further, into morphemes."""

from typing import TYPE_CHECKING

from lakemine.language import korean
from lakemine.language.tokens import Tokens

if TYPE_CHECKING:
    from lakemine.engine.worker import Worker

ENGLISH = "en"
_KIWI_BYTES = 900 << 20


def terms_of(tokens: Tokens, language: str) -> Tokens:
    return korean.morphemes(tokens) if language == korean.KOREAN else tokens


def reserve_analyser(worker: "Worker", language: str) -> None:
    if language == korean.KOREAN:
        worker.reserve(_KIWI_BYTES, "the Korean analyser")


def packages_for(language: str) -> list[str]:
    return korean.PACKAGES if language == korean.KOREAN else []
