"""Models with indexed families, such as X[1..N], solved at a cost that does not depend on N.

The members of a family are independent given the variables outside it, so one member at a general index stands for all
(`model`). Then three things add over the index:

| what adds | module | gives |
|---|---|---|
| the cumulants of a sum | `statistics`, `statistic_laws` | an ordinary model, whose variables are the sums |
| the normal equations | `linear` | the linear LMS estimator and the BLUE |
| the log-likelihood | `densities`, `likelihood` | `information`, `maximising` and `posterior` |

A model whose members depend on each other is written out term by term (`writing_out`), if its ranges are numbers.
"""
