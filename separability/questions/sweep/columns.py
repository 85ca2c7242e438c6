"""What each column of a sweep's tables means. A column without an entry here fails the tests."""

from separability.questions.sweep.tables import MARGIN_QUANTILES, SUMMARY, TRIALS, WIDTHS

_PARAMETERS = {
    "data": "The file or the built-in data set.",
    "depth": "The number of random layers.",
    "width": "The number of neurons in each layer; with a list of layers, in the last.",
    "layers": "The width of each layer, if the widths were given one by one.",
    "max_bias": "λ, the scale of the first layer's biases.",
    "bias": "How the biases are drawn, given λ.",
    "bias_rule": "How λ is chosen in the later layers.",
    "weights": "The distribution of the weights.",
    "scaled": "Whether each layer of n neurons is multiplied by √(2/n).",
    "tied": "Whether layers of the same shape share their weights.",
    "activation": "The activation function.",
    "leak": "The slope of a leaky ReLU below zero.",
    "gain": "The factor on the first layer's input to its activation.",
    "seed": "The seed that fixes every network.",
    "trials": "The number of networks that were drawn.",
}
_SUMMARY = {
    "separable": "The networks whose features were proved separable.",
    "undecided": "The networks for which no verdict was reached in time.",
    "probability": "The share of the networks that were proved separable.",
    "ci_low": "The lower end of its exact 95% interval. Undecided networks count as failures.",
    "ci_high": "The upper end of that interval. Undecided networks count as successes.",
    "accuracy": "The mean accuracy of a good linear classifier: a lower bound on the best.",
    "accuracy_low": "The lower end of its approximate 95% interval.",
    "accuracy_high": "The upper end of that interval.",
    **{
        f"margin_{name}": f"The {share:.0%} quantile of the separable networks' proved margins."
        for name, share in MARGIN_QUANTILES.items()
    },
    "svm_separable": "The networks on which an SVM (LinearSVC) made no error. It is no proof.",
    "svm_probability": "The share of the networks on which the SVM made no error.",
    "svm_ci_low": "The lower end of its exact 95% interval.",
    "svm_ci_high": "The upper end of that interval.",
    "svm_accuracy": "The SVM's mean accuracy.",
    "svm_accuracy_low": "The lower end of its approximate 95% interval.",
    "svm_accuracy_high": "The upper end of that interval.",
    "predicted": "The probability by a model of the networks. It is not a bound.",
    "margin_predicted": "The median margin by a model of the networks. It carries no certificate, "
    "and is empty where the model is unreliable, as it is near the least width that separates. "
    "On columns of very unlike scales it can be 30% off.",
    "margin_limit": "The margin at infinite width. It carries no certificate.",
    "hinge_loss": "The mean of the networks' least hinge losses, which say how far from separable "
    "the features are: 0 if they are separable, and 1 if the two classes have the same mean. It is "
    "empty if the proved bounds leave it open by more than 0.1%.",
    "hinge_loss_low": "The lower end of its approximate 95% interval.",
    "hinge_loss_high": "The upper end of that interval.",
    "held_out_accuracy": "The mean accuracy of a linear classifier on rows that it was not fitted "
    "on, by cross-validation. It is empty if some network has none.",
    "held_out_low": "The lower end of its approximate 95% interval, which allows for the chance in "
    "both the rows and the networks.",
    "held_out_high": "The upper end of that interval.",
}
_WIDTHS = {
    "target": "The probability of separation that is wanted.",
    "width": "The least width that reaches the target; empty if it lies beyond the grid, or if too "
    "many networks stayed undecided.",
    "width_low": "The lower end of its 95% interval.",
    "width_high": "The upper end of that interval; empty if the grid or the trials give none.",
    "predicted_width": "The width by a model of the networks. It is not a bound.",
    "method": '"order statistic": the width is a quantile of the networks\' own minimal widths, to '
    'the neuron. "grid": it is only the first width of the grid that reaches the target.',
}
_TRIALS = {
    "row": "The number by which the command separability replay draws this network again.",
    "trial": "The number of the random draw, from 0.",
    "verdict": "Separable or inseparable, both with a proof, or else undecided.",
    "minimal_width": "The fewest of this draw's neurons that separate the data. It is sought only "
    "for one layer with several widths, and only up to the widest.",
    "accuracy": "The accuracy of a good linear classifier: a lower bound on the best.",
    "margin_lower": "A proved lower bound on the maximum margin, if the features are separable.",
    "margin_upper": "A proved upper bound on that margin.",
    "svm_verdict": "Separable if a linear SVM (LinearSVC) made no error. It is no proof.",
    "svm_accuracy": "The SVM's accuracy.",
    "hinge_loss": "The least hinge loss of any hyperplane, with both classes weighted equally: 0 "
    "if the features are separable, and at most 1. It is proved to six digits, or else empty.",
    "held_out_accuracy": "The accuracy of a linear classifier on rows that it was not fitted on. "
    "It is empty if no row could be held out, or if the time ran out.",
}
MEANINGS = {
    SUMMARY: _PARAMETERS | _SUMMARY,
    WIDTHS: _PARAMETERS | _WIDTHS,
    TRIALS: _PARAMETERS | _TRIALS,
}
"""For each file, the meaning of every column that it can have."""
