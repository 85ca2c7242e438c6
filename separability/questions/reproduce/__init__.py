"""The study of Cutuli, Miao and Zhu, repeated with a proved verdict for each network.

`experiments.py` and `training.py` say what is run. `claims.py` lists the study's claims, and
`findings.py` tests each of them on the trials with the methods of `statistics.py`.
"""
