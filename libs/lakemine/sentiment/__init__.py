"""Sentiment classifiers, lexicons, Emotion Triggers, trends and word vectors."""
