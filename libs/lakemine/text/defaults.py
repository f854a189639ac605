"""The terms that each action reads, unless it is told otherwise."""

from lakemine.language.terms import TermLimits

LIMITS = {
    "topics": TermLimits(most=30_000, max_share=0.5),
    "cluster": TermLimits(most=30_000),
    "classify": TermLimits(ngrams=2, most=200_000),
    "rules": TermLimits(),
    "ads": TermLimits(),
    "keywords": TermLimits(ngrams=2),
    "categorize": TermLimits(most=30_000),
    "senses": TermLimits(min_count=1, most=200_000),
}
