# Builds the CUDA back end, libpolder_cuda.so. `make cuda` runs this; docs/gpu.md has the details.
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;86-real;89-real;90" CACHE STRING "GPUs to build for")
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(polder LANGUAGES CXX CUDA)

option(POLDER_STRICT "Fail on any warning, register spill or use of local memory" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
find_package(CUDAToolkit 12.0 REQUIRED)

file(GLOB kernels CONFIGURE_DEPENDS csrc/cuda/*.cu)
add_library(polder_cuda SHARED ${kernels})
target_link_libraries(polder_cuda PRIVATE CUDA::cublas)
target_compile_options(polder_cuda PRIVATE -lineinfo -Xfatbin=-compress-all -Xcompiler=-Wall,-Wextra)
if(POLDER_STRICT)
  target_compile_options(polder_cuda PRIVATE
    -Werror=all-warnings -Xcompiler=-Werror -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
endif()
# The CUDA runtime is linked in and kept private, so that another copy in the process cannot take its place.
# cuBLAS is sought in LD_LIBRARY_PATH, beside the library, in the toolkit that built it, then in the system's folders.
target_link_options(polder_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--enable-new-dtags LINKER:--no-undefined)
file(REAL_PATH "${CUDA_cublas_LIBRARY}" cublas)
cmake_path(GET cublas PARENT_PATH cublas_folder)
set_target_properties(polder_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;${cublas_folder}")

file(GLOB suite CONFIGURE_DEPENDS csrc/suite*.cpp)
add_executable(polder_suite EXCLUDE_FROM_ALL csrc/cuda/suite_main.cpp ${suite})
target_link_libraries(polder_suite PRIVATE polder_cuda)
