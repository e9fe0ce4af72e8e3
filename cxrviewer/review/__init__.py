"""The worklist, the reader's verdicts and measurements, and their store. Nothing here uses Qt."""
