"""What `markets train` shows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lakemine.markets.choices import ALWAYS_UP, PLAIN_NAMES, SIGNIFICANT
from lakemine.reports.content import Bars, Chart, Line, Lines, Listing, Picture
from lakemine_jobs.frames import listing

if TYPE_CHECKING:
    from lakemine.markets.training import TrainedMarkets

_CHARTS_SHOWN = 6


def headline(result: TrainedMarkets) -> str:
    kept, metrics = result.leaderboard.iloc[0], result.metrics
    verdict = "The gap could be chance."
    if kept["p_against_always_up"] < SIGNIFICANT:
        verdict = f"It is {'better' if kept['beats_always_up'] else 'worse'} by more than chance."
    return (
        f"The {PLAIN_NAMES[kept['method']]} gets the next day's direction right "
        f"{metrics['accuracy']:.1%} of the time, against {metrics['baseline_accuracy']:.1%} for "
        f"always guessing up. {verdict}"
    )


def cautions(result: TrainedMarkets) -> list[str]:
    board, notes = result.leaderboard.set_index("method"), []
    kept, best = board.index[0], board["accuracy"].drop(ALWAYS_UP).idxmax()
    if board[f"p_against_{kept}"][best] < SIGNIFICANT:
        notes.append(
            f"The {PLAIN_NAMES[best]} does better by more than chance, with "
            f"{board['accuracy'][best]:.1%}. To keep it instead, give --method {best}."
        )
    if (falls := 1 - board["accuracy"][ALWAYS_UP]) > 0.5 and board["beats_always_up"].any():
        notes.append(f"Always guessing down would have been right {falls:.1%} of the time.")
    return notes


def listings(result: TrainedMarkets) -> list[Listing]:
    board = result.leaderboard.set_index("method")
    accuracy, rivals = board["accuracy"], [ALWAYS_UP, board.index[0]]

    def verdict(method: str, rival: str) -> str | None:
        if method in (rival, ALWAYS_UP):
            return None
        chance = board[f"p_against_{rival.replace(' ', '_')}"][method]
        side = "better" if accuracy[method] > accuracy[rival] else "worse"
        figure = "p < 0.001" if chance < 0.001 else f"p = {chance:.2g}"
        return f"{side if chance < SIGNIFICANT else 'could be chance'} ({figure})"

    rows = [
        (_name(method), f"{accuracy[method]:.1%}", *(verdict(method, rival) for rival in rivals))
        for method in board.index
    ]
    headings = ["method", "accuracy", *(f"against {rival}" for rival in rivals)]
    periods = result.daily.groupby("period")
    shares = periods[[*board.index]].sum().div(periods["rows"].sum(), axis=0)
    spans = periods["day"].agg(first_day="min", last_day="max").astype(str)
    return [
        Listing("Whether each gap is more than chance", headings, rows),
        listing("Accuracy in each tested period", spans.join(shares.round(3))),
    ]


def charts(result: TrainedMarkets) -> list[Chart]:
    from lakemine.engine.frames import to_arrow
    from lakemine.markets.drawing import COLOURS, contact_sheet
    from lakemine.markets.indicators import NAMES
    from lakemine.markets.model import RECENT

    daily, accuracy = result.daily, 100 * result.leaderboard.set_index("method")["accuracy"]
    days, own = daily["day"].tolist(), accuracy.drop(ALWAYS_UP)
    lines = [Line(m, days, (daily[m] - daily[ALWAYS_UP]).cumsum().tolist()) for m in own.index]
    lines.append(Line(ALWAYS_UP, [days[0], days[-1]], [0, 0], reference=True))
    names, baseline = [*map(_name, own.index)], (ALWAYS_UP, accuracy[ALWAYS_UP])
    shown: list[Chart] = [
        Bars("How often each method is right", names, own.tolist(), "% of tested days", baseline),
        Lines("Lead over always guessing up", "", "more right answers so far", lines),
    ]
    if "cnn" in own.index:
        rows = to_arrow(result.predictions.select(*RECENT).limit(_CHARTS_SHOWN))
        sheet = contact_sheet(result.model.charts(rows), 2)
        title = "What the chart reader sees: five days of twelve price indicators"
        shown.append(Picture(title, sheet, legend=list(zip(NAMES, COLOURS, strict=True))))
    return shown


def _name(method: str) -> str:
    return f"{PLAIN_NAMES[method]} ({method})" if method in PLAIN_NAMES else method
