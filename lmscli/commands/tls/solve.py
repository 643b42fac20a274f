"""The options of tls, into a total least-squares fit."""

from lmscli.commands.shared.fits.designs import read_design
from lmscli.commands.shared.fits.weights import weighted_sums
from lmscli.commands.tls.options import Tls
from lmscli.commands.tls.report import total_report
from lmscli.errors import InputError
from lmscli.report.entries import Report


def solve(options: Tls) -> Report:
    design = read_design(options)
    if design.model.parameters == ["intercept"] and design.model.intercept is not None:
        raise InputError("tls needs an x as well as y.", "Give --x, or use lmscli ls for the mean.")
    return total_report(design, weighted_sums(design, None)[0])
