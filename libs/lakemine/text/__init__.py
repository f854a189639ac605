"""Vectors, topics, clusters, classes, keywords, rules, ads, senses, entities and indexes."""
