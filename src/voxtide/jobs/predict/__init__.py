"""`voxtide predict`: a log in, a network's occupancy for each frame out."""

from voxtide.jobs.predict.job import predict_log as predict_log
from voxtide.jobs.predict.job import predict_logs as predict_logs
from voxtide.jobs.predict.run import PredictSummary as PredictSummary
