"""From a flight's photos to a defect report. docs/inspection.md describes it. No host is imported here."""
