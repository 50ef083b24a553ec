"""`voxtide plan`: stored frames in, a speed limit for each and a page out."""

from voxtide.jobs.plan.job import PlanSummary, plan_output

__all__ = ["PlanSummary", "plan_output"]
