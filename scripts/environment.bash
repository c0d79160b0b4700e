# Shell functions shared by setup.bash and prepare.

# Prepend a directory to a path variable, once.
_actrec_prepend() {
  local rest=:${!1:-}:
  rest=${rest//":$2:"/:}
  rest=${rest#:}
  rest=${rest%:}
  export "$1=$2${rest:+:$rest}"
}

# Activate a virtual environment. The one named .venv holds ROS itself.
_actrec_enter() {
  export VIRTUAL_ENV=$1
  _actrec_prepend PATH "$1/bin"
  if [[ $1 == */.venv ]]; then
    _actrec_prepend AMENT_PREFIX_PATH "$1"
    _actrec_prepend CMAKE_PREFIX_PATH "$1"
    export ACTREC_ROS_WHEELS=1 ROS_VERSION=2 ROS_PYTHON_VERSION=3
    export ROS_DISTRO=${ACTREC_WHEELS_DISTRO:-jazzy}
  fi
}
