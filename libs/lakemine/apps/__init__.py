"""An app's daily downloads, from its place in a store's chart."""
