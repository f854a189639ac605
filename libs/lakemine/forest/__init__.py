"""Land cover and forest carbon, from satellite scenes and field plots."""
