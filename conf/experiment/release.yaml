# @package _global_
# A release that may be published. The lender's own records give the history of late payments and of
# balances, so applicants can misreport only their latest bill and payment.
defaults:
  - override /model: logistic
  - override /explainer: pool

strategy: designed
radius: 0.15
space:
  mutable: [MostRecentBillAmount, MostRecentPaymentAmount]
applicants:
  signs:
    MostRecentPaymentAmount: up
    TotalMonthsOverdue: down
    TotalOverdueCounts: down
    HistoryOfOverduePayments: down
