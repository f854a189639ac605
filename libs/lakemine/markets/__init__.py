"""Tomorrow's direction of a price, from charts of its technical indicators."""
