"""Every command, by the words that call it."""

from lakemine_jobs import (
    apps,
    demo,
    doctor,
    filings,
    forest,
    links,
    markets,
    models,
    needs,
    recommend,
    response,
    score,
    sentiment,
    text,
    usage,
)
from lakemine_jobs.settings import Command

COMMANDS: dict[str, type[Command]] = {
    command.words: command
    for command in (
        links.PageRank,
        links.Hits,
        links.Search,
        usage.Sessions,
        recommend.Train,
        needs.Match,
        *sentiment.COMMANDS,
        *response.COMMANDS,
        *filings.COMMANDS,
        *text.COMMANDS,
        *markets.COMMANDS,
        *apps.COMMANDS,
        *forest.COMMANDS,
        score.Score,
        models.List,
        models.Show,
        models.Promote,
        demo.Demo,
        doctor.Doctor,
    )
}
