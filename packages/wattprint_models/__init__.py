"""The models that turn a job's usage into joules with an interval."""
