cmake_minimum_required(VERSION 3.16)
project(actrec_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package IN LISTS message_packages)
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${message_packages})

install(DIRECTORY msg/ DESTINATION "${PYTHON_INSTALL_DIR}/actrec_ros/definitions")
install(DIRECTORY config examples launch DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE)

# scripts/install puts the libraries that apt lacks in this environment.
set(venv "${PROJECT_SOURCE_DIR}/.venv-$ENV{ROS_DISTRO}")
file(GLOB libraries "${venv}/lib/python3*/site-packages")
set(interpreter "/usr/bin/env python3")
if(libraries)
  set(interpreter "${venv}/bin/python")
  # For `ros2 launch`, which opens recordings under the system's interpreter.
  file(WRITE "${PROJECT_BINARY_DIR}/libraries.pth" "${libraries}\n")
  install(FILES "${PROJECT_BINARY_DIR}/libraries.pth"
    DESTINATION "${PYTHON_INSTALL_DIR}/actrec_ros/libraries")
endif()

function(install_entry_point name module destination)
  set(script "${PROJECT_BINARY_DIR}/entry_points/${name}")
  configure_file(scripts/entry_point.in "${script}" @ONLY)
  install(PROGRAMS "${script}" DESTINATION ${destination})
endfunction()

foreach(node segmentation features classifier pipeline fall_alert player)
  install_entry_point(${node} actrec_ros.nodes.executables.${node} lib/${PROJECT_NAME})
endforeach()
install_entry_point(actrec actrec_ros.cli.main bin)

ament_export_dependencies(rosidl_default_runtime)
ament_package()

# The generated messages already use the Python package's name, so ament_python_install_package
# would collide with them. The code is installed into the same directory instead. This follows
# ament_package(), in which Lyrical installs the generated, empty __init__.py that ours replaces.
install(DIRECTORY actrec_ros/ DESTINATION "${PYTHON_INSTALL_DIR}/actrec_ros"
  PATTERN __pycache__ EXCLUDE PATTERN definitions EXCLUDE)
