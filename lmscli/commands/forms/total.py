"""The options of tls, into a total least-squares fit."""

from lmscli.commands.forms.designs import read_design
from lmscli.commands.forms.weights import weighted_sums
from lmscli.commands.tls import Tls
from lmscli.errors import InputError
from lmscli.report.entries import Report
from lmscli.report.total.results import total_report


def tls_report(options: Tls) -> Report:
    design = read_design(options)
    if design.model.parameters == ["intercept"] and design.model.intercept is not None:
        raise InputError("tls needs an x as well as y.", "Give --x, or use lmscli ls for the mean.")
    return total_report(design, weighted_sums(design, None)[0])
