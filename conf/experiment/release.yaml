# @package _global_
# A release that may be published. The lender's own records give the history of late payments and of
# balances, so applicants can misreport only their latest bill and payment.
defaults:
  - override /model: logistic
  - override /explainer: pool

strategy: designed
radius: 0.15
publisher: a demonstration model
subject: credit card accounts, from their last 6 months
space:
  mutable: [MostRecentBillAmount, MostRecentPaymentAmount]
  labels:
    EducationLevel: Education
    MaxBillAmountOverLast6Months: Largest bill ($)
    MaxPaymentAmountOverLast6Months: Largest payment ($)
    MonthsWithZeroBalanceOverLast6Months: Months paying more than the bill
    MonthsWithLowSpendingOverLast6Months: Months under 20% of the limit
    MonthsWithHighSpendingOverLast6Months: Months over 80% of the limit
    MostRecentBillAmount: Latest bill ($)
    MostRecentPaymentAmount: Latest payment ($)
    TotalOverdueCounts: Spells of late payment
    TotalMonthsOverdue: Total months overdue
    HistoryOfOverduePayments: Any late payment
  value_names:
    EducationLevel: {0: other or unknown, 1: high school, 2: university, 3: graduate school}
    HistoryOfOverduePayments: {0: "no", 1: "yes"}
applicants:
  signs:
    MostRecentPaymentAmount: up
    TotalMonthsOverdue: down
    TotalOverdueCounts: down
    HistoryOfOverduePayments: down
