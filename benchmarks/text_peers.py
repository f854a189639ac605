"""What a user would write for each text action with MLlib, DataFrames and Spark NLP alone.

Each gives a DataFrame, in the columns that its quality is judged by.
"""

import re

from pyspark.ml import Pipeline
from pyspark.ml.classification import LogisticRegression, NaiveBayes
from pyspark.ml.clustering import LDA, KMeans
from pyspark.ml.feature import (
    IDF,
    CountVectorizer,
    Normalizer,
    RegexTokenizer,
    StopWordsRemover,
    StringIndexer,
)
from pyspark.ml.fpm import FPGrowth
from pyspark.ml.functions import vector_to_array
from pyspark.sql import Window
from pyspark.sql import functions as F


def _words(frame):
    tokens = RegexTokenizer(inputCol="text", outputCol="tokens", pattern=r"\W+").transform(frame)
    return StopWordsRemover(inputCol="tokens", outputCol="words").transform(tokens)


def _counts(frame, *kept):
    """Cached, since every later step reads them."""
    words = _words(frame)
    model = CountVectorizer(inputCol="words", outputCol="counts", minDF=2).fit(words)
    return model.transform(words).select("id", "counts", *kept).cache()


def _tf_idf(frame, *kept):
    counts = _counts(frame, *kept)
    idf = IDF(inputCol="counts", outputCol="weights").fit(counts)
    return Normalizer(inputCol="weights", outputCol="features").transform(idf.transform(counts))


def _likeliest(vectors, names, top):
    pairs = F.arrays_zip(vector_to_array(vectors), F.array(*map(F.lit, names)))
    return F.slice(F.sort_array(pairs, asc=False), 1, top)["1"]


def _bayes(training, test, label, top):
    indexer = StringIndexer(inputCol=label, outputCol="class").fit(training)
    model = NaiveBayes(featuresCol="counts", labelCol="class").fit(indexer.transform(training))
    best = _likeliest("probability", indexer.labels, top)
    return model.transform(test).withColumn("prediction", best)


def vectorize(frame):
    counts = _counts(frame)
    vectors = IDF(inputCol="counts", outputCol="vector").fit(counts).transform(counts)
    return vectors.select("id", "vector")


def topics(frame, count):
    counts = _counts(frame)
    mixes = LDA(k=count, featuresCol="counts", seed=0).fit(counts).transform(counts)
    mixes = mixes.withColumn("mix", vector_to_array("topicDistribution"))
    return mixes.selectExpr("id", "array_position(mix, array_max(mix)) AS topic")


def cluster(frame, count):
    vectors = _tf_idf(frame)
    model = KMeans(k=count, distanceMeasure="cosine", seed=0).fit(vectors)
    return model.transform(vectors).select("id", "prediction")


def classify(frame):
    vectors = _tf_idf(frame, "label")
    model = LogisticRegression(regParam=0.03).fit(vectors.where("id % 5 > 0"))
    return model.transform(vectors.where("id % 5 = 0")).select("label", "prediction")


def rules(frame, support):
    model = FPGrowth(itemsCol="keywords", minSupport=support, minConfidence=0.5).fit(frame)
    return model.associationRules.where("lift >= 1 AND size(antecedent) < 3")


def ads(frame, offered):
    counts = _words(frame).select("id", F.explode("words").alias("word"))
    counts = counts.groupBy("id", "word").count().cache()
    idf = counts.groupBy("word").agg((1 + F.log(frame.count() / F.count("*"))).alias("idf"))

    def unit(rows, key):
        weight = (1 + F.log("count")) * F.col("idf")
        length = F.sqrt(F.sum(weight * weight).over(Window.partitionBy(key)))
        weighted = rows.join(F.broadcast(idf), "word")
        return weighted.select(key, "word", (weight / length).alias(f"{key}_weight"))

    words = offered.select("ad", F.explode("keywords").alias("word"), F.lit(1).alias("count"))
    pairs = unit(counts, "id").join(F.broadcast(unit(words, "ad")), "word")
    scores = pairs.groupBy("id", "ad").agg(F.expr("sum(id_weight * ad_weight) AS score"))
    rank = F.row_number().over(Window.partitionBy("id").orderBy(F.desc("score")))
    return scores.withColumn("rank", rank).where("rank <= 3 AND score > 0.05")


def keywords(frame):
    counts = _counts(frame, "keywords")
    training = counts.where("id % 5 > 0").select("counts", F.explode("keywords").alias("keyword"))
    answers = _bayes(training, counts.where("id % 5 = 0"), "keyword", 5)
    return answers.select("keywords", "prediction")


def categorize(frame):
    counts = _counts(frame, "label")
    answers = _bayes(counts.where("id % 5 > 0"), counts, "label", 3)
    return answers.select("id", F.col("prediction")[0].alias("prediction"), "probability")


def senses(frame):
    """One model, in which each context word is paired with the word to tag."""
    paired = F.regexp_replace("text", F.lit(" "), F.concat(F.lit(" "), "word", F.lit("_")))
    counts = _counts(frame.withColumn("text", paired), "sense")
    answers = _bayes(counts.where("id % 5 > 0"), counts.where("id % 5 = 0"), "sense", 1)
    return answers.select("sense", F.col("prediction")[0].alias("prediction"))


def index(frame):
    """Only the standard format, with no connectives, references or sort keys."""

    @F.udf("array<struct<lead: string, qualifier: string, display: string>>")
    def shunt(string):
        terms = [term.strip().capitalize() for term in re.split(r"\(\w\)", string)[1:]]
        return [
            (lead, ". ".join(terms[:n][::-1]), ". ".join(terms[n + 1 :]))
            for n, lead in enumerate(terms)
        ]

    subjects = frame.groupBy("string").agg(F.sort_array(F.collect_set("id")).alias("locators"))
    subjects = subjects.withColumn("number", F.row_number().over(Window.orderBy("string")))
    spread = subjects.repartition(frame.sparkSession.sparkContext.defaultParallelism)
    entries = spread.select("number", "locators", F.inline(shunt("string"))).cache()
    leads = entries.groupBy("lead").count()
    leads.withColumn("number", F.row_number().over(Window.orderBy("lead"))).count()
    return entries


def entities(frame, recogniser):
    from sparknlp.annotator import NerConverter, SentenceDetector, Tokenizer
    from sparknlp.base import DocumentAssembler

    stages = [
        DocumentAssembler().setInputCol("text").setOutputCol("document"),
        SentenceDetector().setInputCols("document").setOutputCol("sentence"),
        Tokenizer().setInputCols("sentence").setOutputCol("token"),
        recogniser.setInputCols("sentence", "token").setOutputCol("tag"),
        NerConverter().setInputCols("sentence", "token", "tag").setOutputCol("chunk"),
    ]
    chunks = Pipeline(stages=stages).fit(frame).transform(frame).select("id", F.inline("chunk"))
    return chunks.select(
        "id", F.col("begin").alias("start"), (F.col("end") + 1).alias("end")
    ).cache()
