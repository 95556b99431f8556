"""Methods x data sets x seeds, scored on one footing and tested for real differences."""
