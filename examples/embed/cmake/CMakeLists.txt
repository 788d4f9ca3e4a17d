# cmake -B build -Didiotlight_DIR="$(idiotlight cmake-dir)" && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(pump C)

find_package(idiotlight CONFIG REQUIRED)
idiotlight_add_alarm(pump_alarm SPEC ../pump/pump.toml)

add_executable(pump ../pump/main.c)
target_link_libraries(pump PRIVATE pump_alarm)
