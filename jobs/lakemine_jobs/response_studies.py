"""The response jobs that set methods against each other."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

import lakemine
from lakemine.learners.choices import COMPARED, RESPONDER_SHARE, SEMI_SUPERVISED, Method, Metric
from lakemine.reports.content import Bars, Chart, Line, Lines, Listing
from lakemine_jobs.frames import in_spark, listing
from lakemine_jobs.response_options import CampaignJob
from lakemine_jobs.response_reports import training_outcome
from lakemine_jobs.settings import Count, Names, Share, TrainingJob, split_at_commas

if TYPE_CHECKING:
    import pandas as pd

    from lakemine_jobs.context import Context, Outcome

Shares = Annotated[list[Annotated[float, Field(gt=0, lt=1)]], BeforeValidator(split_at_commas)]
_CASES = "cbr is case-based reasoning: the most similar past customers vote."
_LABELLERS = (
    "Propagation guesses a label from similar rows, and co-training from two trees that teach each "
    "other. Fusion takes the guesses that they agree on, and supervised takes none."
)
_LEVEL = 0.05
_BY_CHANCE = {"auc": 0.5, "top_decile_lift": 1.0}


class Study(CampaignJob):
    metric: Metric = "auc"
    """What ranks the methods, and what the tests of their differences use."""
    folds: int = Field(5, ge=3, le=100)
    """How many times rows are held out. By time, each fold learns only from its past."""
    hide: Share = 0
    """A share of the labels to withhold, to try the semi-supervised methods where none lack."""

    @property
    def metric_name(self) -> str:
        return {"auc": "AUC", "f1": "F1"}.get(self.metric, self.metric.replace("_", " "))

    def listings(self, title: str, board: pd.DataFrame) -> list[Listing]:
        """The ranking, which fits a terminal, and then the other metrics."""
        keys = [name for name in (RESPONDER_SHARE, "method") if name in board]
        tested = [self.metric, "standard_error", "p_paired", "p_corrected"]
        return [
            listing(title, board[keys + tested]),
            listing("The other metrics", board.drop(columns=tested)),
        ]

    def bars(self, board: pd.DataFrame) -> Bars:
        axis = f"{self.metric_name}, as the mean over the folds"
        chance = ("chance", _BY_CHANCE[self.metric]) if self.metric in _BY_CHANCE else None
        return Bars("The methods compared", board["method"], board[self.metric], axis, chance)

    def record_methods(self, scores: pd.DataFrame) -> None:
        from lakemine_jobs.recording import record_contestant

        keys = [name for name in ("method", RESPONDER_SHARE) if name in scores]
        for values, own in scores.groupby(keys, sort=False):
            folds = own.drop(columns=[*keys, "repeat"], errors="ignore").groupby("fold").mean()
            settings = dict(zip(keys, values, strict=True))
            record_contestant(" at ".join(map(str, values)), settings, folds.to_dict("records"))


class Compare(Study):
    """Cross-validate learners on the same folds, and test their differences."""

    words = "response compare"
    tables = ("leaderboard", "folds")

    methods: Names = list(COMPARED)  # noqa: RUF012
    """Any of `response train`'s methods, each perhaps after a search for columns (sffs+logit),
    and propagation, co-training and fusion, which also learn from rows with no label."""
    responder_shares: Shares = []  # noqa: RUF012
    """Compare again on rows drawn to each of these shares of responders, such as 0.5,0.1,0.02."""
    repeats: Count = 1
    """How many times each fold is run, with new draws and seeds."""

    def run(self, context: Context) -> Outcome:
        from lakemine_jobs.context import Outcome

        few_labels = set(self.methods) & set(SEMI_SUPERVISED)
        customers = self.customers(context, [] if few_labels else [self.label])
        result = lakemine.compare_learners(
            customers, **self.own_options(), seed=self.seed, compute=context.compute
        )
        self.record_methods(result.folds)
        board = rarest = result.leaderboard
        chart: Chart = self.bars(board)
        where = "The"
        if self.responder_shares:
            rarest = board[board[RESPONDER_SHARE] == min(self.responder_shares)]
            where = f"With responders at {min(self.responder_shares):.3g} of the rows, the"
            lines = [
                Line(str(method), own[RESPONDER_SHARE].tolist(), own[self.metric].tolist())
                for method, own in board.sort_values(RESPONDER_SHARE).groupby("method")
            ]
            chart = Lines(
                "As responders get rarer", "share of responders", self.metric_name, lines, True
            )
        best, level = rarest.iloc[0], rarest[rarest["p_corrected"] >= _LEVEL]["method"]
        rivals = f"Its lead over {', '.join(level)} may be chance." if len(level) else ""
        return Outcome(
            f"{where} leader is {best['method']}, with a mean {self.metric_name} of "
            f"{best[self.metric]:.3f} over {self.folds} folds. {rivals}".strip(),
            {"leaderboard": in_spark(context, board), "folds": in_spark(context, result.folds)},
            best.drop("method").dropna().to_dict(),
            listings=self.listings("Leaderboard", board),
            charts=[chart],
            notes=result.notes + [_CASES] * ("cbr" in self.methods),
        )


class Select(CampaignJob, TrainingJob):
    """Find the few columns that predict response, and train on them."""

    words = "response select"
    tables = ("columns", "searches", "predictions", "gains")

    searches: Names = ["improved-sffs"]  # noqa: RUF012
    """Any of improved-sffs, sffs, sfs, sbs, rfe, genetic and cfs. Validation rows pick the best."""
    judge: str = "logit"
    """The learner whose cross-validated log loss steers a search. Others are far slower."""
    method: Method = "logit"
    """What is trained on the chosen columns."""
    keep: Names = []  # noqa: RUF012
    """Columns that every subset must have."""
    max_columns: Count | None = None
    """The greatest number of columns to choose."""
    min_gain: float | None = Field(None, ge=0)
    """The summed log loss that a column must save. By default ln(columns) - 1."""
    max_subsets: Count = 20_000
    """The greatest number of subsets that one search may score."""
    test: float = Field(0.2, gt=0, lt=1)
    """The share of rows held out, which no search sees."""

    def run(self, context: Context) -> Outcome:
        import pandas as pd

        from lakemine_jobs.recording import record_contestant

        customers = self.customers(context, [self.label])
        result = lakemine.select_features(
            customers, **self.own_options(), seed=self.seed, compute=context.compute
        )
        searches, outcome = result.searches, training_outcome(result.trained)
        for record in searches.to_dict("records"):
            settings = {key: record.pop(key) for key in ("search", "columns")}
            record_contestant(settings["search"], settings, [record])
        chosen = pd.DataFrame(
            result.trained.model.importances().items(), columns=["column", "importance"]
        )
        whole = searches.iloc[-1]
        outcome.headline = (
            f"Chose {len(chosen)} of {whole['size']} columns, by {result.search}. Their held-out "
            f"AUC is {outcome.metrics['auc']:.3f}, against {whole['auc']:.3f} for all the columns."
        )
        tables = {"columns": chosen, "searches": searches}
        outcome.tables = {n: in_spark(context, rows) for n, rows in tables.items()} | outcome.tables
        outcome.metrics |= {"chosen_columns": len(chosen), "auc_of_all_columns": whole["auc"]}
        shown = searches[["search", "size", "auc", "log_loss", "f1", "subsets", "seconds"]]
        shown = shown.rename(columns={"size": "columns", "subsets": "subsets tried"})
        outcome.charts.insert(0, outcome.charts.pop())  # The columns' importance.
        outcome.listings[:0] = [
            listing("The chosen columns", chosen),
            listing("Each search on held-out rows", shown),
        ]
        return outcome


class Label(Study, TrainingJob):
    """Label the customers whose outcome is unknown, and test whether that helps."""

    words = "response label"
    tables = ("labels", "leaderboard")

    reliable: float = Field(0.7, gt=0, le=1)
    """The share of each method's guesses, in each class, that counts as reliable."""

    def run(self, context: Context) -> Outcome:
        from lakemine.tracking.contest import Contest
        from lakemine_jobs.context import Outcome

        result = lakemine.label_customers(
            self.customers(context, []),
            **self.own_options(),
            seed=self.seed,
            compute=context.compute,
        )
        self.record_methods(result.folds)
        board, counts = result.leaderboard, result.counts
        fusion, plain = (board.set_index("method").loc[name] for name in ("fusion", "supervised"))
        p_value = plain["p_corrected"]
        verdict = "is unlikely to be chance" if p_value < _LEVEL else "may be chance"
        names = result.folds.columns.drop(["method", "fold"])
        return Outcome(
            f"Labelled {counts['agreed_rows']:,} of {counts['unlabelled_rows']:,} unlabelled rows. "
            f"With them a tree's {self.metric_name} is {fusion[self.metric]:.3f}, and without them "
            f"{plain[self.metric]:.3f}. The difference {verdict} (corrected p = {p_value:.2g}).",
            {"labels": result.labels, "leaderboard": in_spark(context, board)},
            fusion[names].to_dict() | plain[names].add_prefix("baseline_").to_dict() | counts,
            "supervised tree",
            self.listings("Against the fusion", board),
            [self.bars(board)],
            [*result.notes, _LABELLERS],
            (result.model, Contest(self.metric, None)),
        )
