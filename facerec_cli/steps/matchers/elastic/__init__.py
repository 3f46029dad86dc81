"""Elastic matching of local descriptors: this project's own method."""

from facerec_cli.steps.matchers.elastic.matcher import Elastic

__all__ = ["Elastic"]
