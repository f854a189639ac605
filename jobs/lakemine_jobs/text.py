from lakemine_jobs.text_entities import Entities
from lakemine_jobs.text_exploring import Ads, Cluster, Rules, Topics, Vectorize
from lakemine_jobs.text_index import Index
from lakemine_jobs.text_training import Categorize, Classify, Keywords, Senses

COMMANDS = (
    Vectorize,
    Entities,
    Topics,
    Cluster,
    Classify,
    Rules,
    Ads,
    Keywords,
    Categorize,
    Senses,
    Index,
)
