"""Opens what earlier releases stored. Nothing here is loaded until such data is met."""
