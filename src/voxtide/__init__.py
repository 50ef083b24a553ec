"""3D occupancy over time from a sensor log: every voxel free, occupied or unobserved.

Names load on first use, so importing the package (and `voxtide --help`) costs nothing.
"""

from typing import TYPE_CHECKING

from voxtide.core.lazy import lazy_names

if TYPE_CHECKING:
    from voxtide.core.errors import VoxtideError as VoxtideError
    from voxtide.core.forecast import Forecast as Forecast
    from voxtide.core.frame import Body as Body
    from voxtide.core.frame import Box as Box
    from voxtide.core.frame import Camera as Camera
    from voxtide.core.frame import Frame as Frame
    from voxtide.core.frame import Sweep as Sweep
    from voxtide.core.future import future_occupancy as future_occupancy
    from voxtide.core.grid import GridSpec as GridSpec
    from voxtide.core.log import Log as Log
    from voxtide.core.occupancy import Occupancy as Occupancy
    from voxtide.core.occupancy import State as State
    from voxtide.core.options import ReadOptions as ReadOptions
    from voxtide.core.vehicle import Caution as Caution
    from voxtide.core.vehicle import Vehicle as Vehicle
    from voxtide.exports.columns import Band as Band
    from voxtide.exports.flatten import flatten as flatten
    from voxtide.exports.octomap import write_octomap as write_octomap
    from voxtide.exports.ply import write_ply as write_ply
    from voxtide.exports.raster import Raster as Raster
    from voxtide.exports.ros_bag import write_mcap as write_mcap
    from voxtide.exports.ros_map import write_ros_map as write_ros_map
    from voxtide.formats import open_labels as open_labels
    from voxtide.jobs.check import check_log as check_log
    from voxtide.jobs.convert import convert_output as convert_output
    from voxtide.jobs.convert_labels import convert_labels as convert_labels
    from voxtide.jobs.demo import run_demo as run_demo
    from voxtide.jobs.diagnose import diagnose as diagnose
    from voxtide.jobs.export import export_model as export_model
    from voxtide.jobs.fit.job import fit_log as fit_log
    from voxtide.jobs.fit.job import fit_logs as fit_logs
    from voxtide.jobs.fit.options import FitOptions as FitOptions
    from voxtide.jobs.label import label_log as label_log
    from voxtide.jobs.label import label_logs as label_logs
    from voxtide.jobs.many.spread import Spread as Spread
    from voxtide.jobs.map import map_log as map_log
    from voxtide.jobs.map import map_logs as map_logs
    from voxtide.jobs.options import LabelOptions as LabelOptions
    from voxtide.jobs.options import MapOptions as MapOptions
    from voxtide.jobs.plan import plan_output as plan_output
    from voxtide.jobs.predict import predict_log as predict_log
    from voxtide.jobs.predict import predict_logs as predict_logs
    from voxtide.jobs.predictor import Predictor as Predictor
    from voxtide.jobs.score import score as score
    from voxtide.jobs.simulate import simulate_to as simulate_to
    from voxtide.jobs.trace import trace_output as trace_output
    from voxtide.jobs.view import view_output as view_output
    from voxtide.labels.stages import Stages as Stages
    from voxtide.mapping.mapper import Mapper as Mapper
    from voxtide.planning.budget import budget as budget
    from voxtide.planning.carrying import advect as advect
    from voxtide.planning.collision import check_trajectories as check_trajectories
    from voxtide.planning.costmap import Costmap as Costmap
    from voxtide.planning.costmap import costmap as costmap
    from voxtide.planning.live import LiveLimit as LiveLimit
    from voxtide.planning.modes import check_modes as check_modes
    from voxtide.planning.objects import ObjectTracker as ObjectTracker
    from voxtide.planning.speed import speed_limit as speed_limit
    from voxtide.planning.trace import trace as trace
    from voxtide.readers import open_log as open_log
    from voxtide.sim.log import simulate as simulate
    from voxtide.sim.loop import ClosedLoop as ClosedLoop
    from voxtide.sim.options import SimOptions as SimOptions
    from voxtide.store.frames import load_occupancy as load_occupancy
    from voxtide.store.frames import save_occupancy as save_occupancy
    from voxtide.store.reader import open_output as open_output

_MODULES = {
    "Band": "exports.columns",
    "Body": "core.frame",
    "Box": "core.frame",
    "Camera": "core.frame",
    "Caution": "core.vehicle",
    "ClosedLoop": "sim.loop",
    "Costmap": "planning.costmap",
    "FitOptions": "jobs.fit.options",
    "Forecast": "core.forecast",
    "Frame": "core.frame",
    "GridSpec": "core.grid",
    "LabelOptions": "jobs.options",
    "LiveLimit": "planning.live",
    "Log": "core.log",
    "MapOptions": "jobs.options",
    "Mapper": "mapping.mapper",
    "ObjectTracker": "planning.objects",
    "Occupancy": "core.occupancy",
    "Predictor": "jobs.predictor",
    "Raster": "exports.raster",
    "ReadOptions": "core.options",
    "SimOptions": "sim.options",
    "Spread": "jobs.many.spread",
    "Stages": "labels.stages",
    "State": "core.occupancy",
    "Sweep": "core.frame",
    "Vehicle": "core.vehicle",
    "VoxtideError": "core.errors",
    "advect": "planning.carrying",
    "budget": "planning.budget",
    "check_log": "jobs.check",
    "check_modes": "planning.modes",
    "check_trajectories": "planning.collision",
    "convert_labels": "jobs.convert_labels",
    "convert_output": "jobs.convert",
    "costmap": "planning.costmap",
    "diagnose": "jobs.diagnose",
    "export_model": "jobs.export",
    "fit_log": "jobs.fit.job",
    "fit_logs": "jobs.fit.job",
    "flatten": "exports.flatten",
    "future_occupancy": "core.future",
    "label_log": "jobs.label",
    "label_logs": "jobs.label",
    "load_occupancy": "store.frames",
    "map_log": "jobs.map",
    "map_logs": "jobs.map",
    "open_labels": "formats",
    "open_log": "readers",
    "open_output": "store.reader",
    "plan_output": "jobs.plan",
    "predict_log": "jobs.predict",
    "predict_logs": "jobs.predict",
    "run_demo": "jobs.demo",
    "save_occupancy": "store.frames",
    "score": "jobs.score",
    "simulate": "sim.log",
    "simulate_to": "jobs.simulate",
    "speed_limit": "planning.speed",
    "trace": "planning.trace",
    "trace_output": "jobs.trace",
    "view_output": "jobs.view",
    "write_mcap": "exports.ros_bag",
    "write_octomap": "exports.octomap",
    "write_ply": "exports.ply",
    "write_ros_map": "exports.ros_map",
}
__all__ = list(_MODULES)
__getattr__, __dir__ = lazy_names(__name__, _MODULES)
