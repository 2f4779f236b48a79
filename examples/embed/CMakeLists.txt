# cmake -S . -B build -Dpyneuro_DIR="$(python -c 'import pyneuro; print(pyneuro.get_cmake_dir())')"
cmake_minimum_required(VERSION 3.20)
project(embed LANGUAGES C)

find_package(pyneuro 0.1 REQUIRED)
add_executable(embed embed.c)
target_link_libraries(embed PRIVATE pyneuro::pyneuro)
