"""The meanings of the technical terms in a page's titles, axes, headings and metrics."""

import re
from collections.abc import Iterable

_MEANINGS = {
    "AUC": "The chance that a responder is scored above a non-responder. 0.5 is guessing.",
    "ROC": "The further the curve bends to the top left, the better the ranking.",
    "Precision": "Of what the model picked, the share that is right.",
    "Recall": "Of what there was to find, the share that the model found.",
    "Average precision": "Precision, averaged over every level of recall.",
    "F1": "Precision and recall in one figure, from 0 to 1.",
    "Macro": "Averaged so that each class counts equally.",
    "Log loss": "The error of the probabilities. Lower is better.",
    "Calibration": "Whether things happen as often as their probabilities say.",
    "Decile": "A tenth of the rows. Decile 1 has the highest scores.",
    "Lift": "How many times the usual rate. 1 is no better than chance.",
    "Cumulative gain": "The share of all responders in this decile and those before it.",
    "Reasons": "What counted most towards the answer. Any figures are changes in its log-odds.",
    "Qini curve": "The responders that a treatment adds, contacting the most persuadable first.",
    "Held out": "Kept from training, to test the model on what it has not seen.",
    "Importance": "A column's share of all that moves the predictions, measured in log-odds.",
    "Standard error": "How far the mean might move on other rows.",
    "p corrected": "Under 0.05, the difference is unlikely to be chance. Trust it over p paired.",
    "MAE": "The mean size of an error. Lower is better.",
    "MAPE": "The mean size of an error, as a share of the true amount: 0.5 is 50%.",
    "RMSE": "The typical size of an error, with large ones counting more. Lower is better.",
    "R2": "The share of the variation that is explained. 1 is all of it.",
    "Kappa": "Accuracy beyond chance: 0 is guessing, and 1 is perfect.",
    "LMW": "One model of the amount for all buyers.",
    "LMS": "One model of the amount for each rating.",
    "nDCG": "How near the top of the lists the liked items stand, from 0 to 1.",
    "MAP": "Mean average precision: how early each list finds the liked items, from 0 to 1.",
    "Coverage": "The share of all items that are in someone's list.",
    "Personal lists": "The share of users who did not just get the popular items.",
    "Stability index": "How far a column has moved from the training data. Over 0.25 is far.",
    "Unseen": "Values that were absent or rare in training, and are read as missing.",
    "Hub": "A node that points to good authorities.",
    "Authority": "How well a node is linked to, by nodes that matter themselves.",
    "Relevance": "How well a page's text matches the query. The best match has 1.",
    "Convergence": "The scores are final once an iteration hardly changes them.",
    "Degree distribution": "How many nodes have each number of incoming edges.",
    "Residual": "How much the last iteration changed the scores, in total.",
    "Halves match": "How well a text's first half finds its second among others. 1 is always.",
    "Divergence": "How unlike the target's texts a source's are. 0 is alike.",
    "Perplexity": "How surprised the model is by new text. Lower is better.",
    "Coherence": "How much a topic's top words occur together. Higher is better.",
    "Modularity": "How cleanly the clusters part the texts. Higher is better.",
    "IDF": "A term's weight, which is higher the fewer texts use it.",
    "Antecedent": "The keywords that a rule starts from. The consequent is what comes with them.",
    "Support": "The share of all texts that have every keyword of a rule.",
    "Confidence": "Of the texts with a rule's first keywords, the share that have its last.",
    "NDVI": "Greenness, from -1 to 1. Dense plants are near 1.",
    "NDMI": "The water in leaves, from -1 to 1. Dry ground is below 0.",
    "False colour": "Plants are green, bare ground is pink or brown, and water is dark.",
    "t C/ha": "Tonnes of carbon a hectare.",
    "Bias": "The mean of the predictions less the true amounts. Above 0, they run high.",
}
# Alone, these words have other meanings on other pages.
_AS_USED = {"MAP": "map at", "Coverage": "coverage at"}


class Glossary:
    """Explains each term once, where the page first uses it."""

    def __init__(self) -> None:
        self._left = dict(_MEANINGS)

    def explain(self, labels: Iterable[str]) -> list[tuple[str, str]]:
        # These go on with the name of one of the user's classes, which may be "support".
        text = "\n".join(label for label in labels if not label.startswith(("as ", "share ")))
        patterns = {term: rf"\b{_AS_USED.get(term, term)}\b" for term in self._left}
        used = [term for term, words in patterns.items() if re.search(words, text, re.IGNORECASE)]
        return [(term, self._left.pop(term)) for term in used]
