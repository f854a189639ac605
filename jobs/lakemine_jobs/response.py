from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import lakemine
from lakemine.learners.choices import Method
from lakemine.reports.content import Listing
from lakemine_jobs.frames import in_spark
from lakemine_jobs.response_options import CampaignJob, ContactingJob
from lakemine_jobs.response_reports import contacts_chart, profit_chart, training_outcome
from lakemine_jobs.response_spend import Forecast, Spend
from lakemine_jobs.response_studies import Compare, Label, Select
from lakemine_jobs.score import ScoringJob, pinned_model
from lakemine_jobs.settings import Count, Positive, TrainingJob

if TYPE_CHECKING:
    from lakemine_jobs.context import Context, Outcome


class Train(ContactingJob, CampaignJob, TrainingJob):
    """Predict who responds to a campaign, or whom it moves."""

    words = "response train"
    tables = ("predictions", "gains", "contacts", "qini")

    method: Method = "auto"
    """auto keeps the best of five learners or a blend of them; blend weighs logit and boosting."""
    test: Annotated[float | str, Field(union_mode="left_to_right")] = 0.2
    """The share of rows held out, or a table of held-out rows with the same columns."""
    treatment: str | None = None
    """The column that says what each customer was sent. The model is then of uplift."""
    control: str | None = None
    """The treatment that means none. By default a value such as control, none, no or 0."""
    responder_weight: Positive = 1
    """A responder's weight in training. Probabilities are corrected for it."""
    undersample: float = Field(1, gt=0, le=1)
    """The share of non-responders to train on. Probabilities are corrected for it."""
    reasons: bool = False
    """Make the stored model give its reasons too, wherever it is served."""
    trees: Count | None = None
    """How many boosted trees. By default as many as help on validation rows."""
    depth: int | None = Field(None, ge=1, le=16)
    """The boosted trees' depth. By default 4, or 6 from 100,000 rows."""
    learning_rate: float | None = Field(None, gt=0, le=1)
    """Each boosted tree's weight. By default 0.05, or 0.15 from 100,000 rows."""

    def run(self, context: Context) -> Outcome:
        filled = [self.label, *filter(None, [self.treatment])]
        customers, options = self.customers(context, filled), self.own_options()
        options = {key: options[key] for key in options.keys() - {"reasons", *self.economics}}
        if isinstance(self.test, str):
            options["test"] = self.customers(context, filled, self.test, like=customers)
        result = lakemine.train_response(
            customers, **options, seed=self.seed, compute=context.compute
        )
        outcome = training_outcome(result)
        if self.reasons:
            outcome.trained = result.model.explaining(), result.contest
        if result.qini is not None:
            outcome.tables["qini"] = in_spark(context, result.qini)
        if any(self.economics.values()):
            contacts = self.contacts(context, result.predictions, result.model)
            outcome.tables["contacts"] = contacts.rows
            outcome.metrics |= contacts.metrics
            outcome.notes.append(
                "The contact list is of held-out rows. For new ones, run `response contact`."
            )
            if self.value and result.counts is not None and result.qini is None:
                outcome.charts.insert(0, profit_chart(result.counts, self.cost or 0, self.value))
        return outcome


class Contact(ContactingJob, ScoringJob):
    """List the customers worth contacting, with reasons and the expected profit."""

    words = "response contact"
    tables = ("contacts",)

    def run(self, context: Context) -> Outcome:
        from lakemine.engine.frames import column
        from lakemine.response.contacts import contact_model, gain_column
        from lakemine_jobs.context import Outcome

        uri, loaded = pinned_model(self.model)
        model = contact_model(loaded).explaining()
        rows = self.usable_rows(context, self.read_for(context, model), model)
        scores = context.compute.scratch.cache(lakemine.score(model, rows, context.compute))
        contacts = self.contacts(context, scores, model)
        metrics, gain = contacts.metrics, gain_column(model)
        first = contacts.rows.select("rank", column(contacts.rows.columns[1]), gain, "reasons")
        profit = f", for a profit of {metrics['expected_profit']:,.0f}" if self.value else ""
        responses = "extra responses" if gain == "uplift" else "responses"
        outcome = Outcome(
            f"Contact {metrics['contacts']:,} customers, and expect "
            f"{metrics['expected_responses']:,.0f} {responses}{profit}.",
            {"contacts": contacts.rows},
            metrics,
            "as many at random" if self.value else None,
            [Listing("The first contacts", first.columns, first.orderBy("rank").take(10))],
            model_uri=uri,
            stamp={"model": uri},
        )
        if count := int(metrics["contacts"]):
            outcome.charts.append(contacts_chart(contacts.rows, count, gain, responses))
        if self.value is None and self.budget is None:
            outcome.headline = (
                f"Ranked {count:,} customers. Contacting them all should bring "
                f"{metrics['expected_responses']:,.0f} {responses}."
            )
            outcome.notes.append(
                "The list is ranked, but not cut. To cut it, give --budget, or --cost and --value."
            )
        return self.with_drift(context, outcome, rows, model)


COMMANDS = (Train, Contact, Compare, Select, Label, Spend, Forecast)
