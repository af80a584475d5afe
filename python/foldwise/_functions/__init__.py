"""The public functions that split or group data without a splitter object."""
