# idiotlight_add_alarm(<target> SPEC <file> [AGENT] [SELF_TEST] [SET <key=value>...])
#
# Defines an INTERFACE library that puts the alarm's headers on the include path. They are written
# when CMake runs, because only the spec knows their names and its logs. A build reruns CMake when
# one of those files changes, and CMake reruns idiotlight only then.
#
#   IDIOTLIGHT_EXECUTABLE  the command; by default the one installed with this file, or on PATH
#   IDIOTLIGHT_HOST_CC     the compiler for the cross-check, which runs on this machine; by default cc

cmake_policy(VERSION 3.16...3.25)

find_program(IDIOTLIGHT_EXECUTABLE idiotlight
    HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../../../bin" "${CMAKE_CURRENT_LIST_DIR}/../../../../Scripts"
    NO_CMAKE_FIND_ROOT_PATH)
if(NOT IDIOTLIGHT_EXECUTABLE)
    set(idiotlight_FOUND FALSE)
    set(idiotlight_NOT_FOUND_MESSAGE "idiotlight is not on PATH; set IDIOTLIGHT_EXECUTABLE")
    return()
endif()

# The spec, logs and headers that a depfile lists. Each has an empty rule on a line of its own.
function(_idiotlight_watched depfile result)
    set(paths "")
    if(EXISTS "${depfile}")
        file(READ "${depfile}" text)
        string(REGEX MATCHALL "\n[^\n]+" rules "${text}")
        foreach(rule IN LISTS rules)
            string(REGEX REPLACE "^\n(.*):$" "\\1" path "${rule}")
            string(REGEX REPLACE "\\\\([ #:])" "\\1" path "${path}")
            string(REPLACE "$$" "$" path "${path}")
            list(APPEND paths "${path}")
        endforeach()
    endif()
    set(${result} "${paths}" PARENT_SCOPE)
endfunction()

function(idiotlight_add_alarm target)
    cmake_parse_arguments(PARSE_ARGV 1 arg "AGENT;SELF_TEST" "SPEC" "SET")
    if(NOT DEFINED arg_SPEC OR DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR
            "usage: idiotlight_add_alarm(<target> SPEC <file> [AGENT] [SELF_TEST] [SET <key=value>...])")
    endif()
    get_filename_component(spec "${arg_SPEC}" ABSOLUTE)
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/idiotlight/${target}")
    set(stamp "${folder}/headers.d")

    # While CMake runs, CC may name the cross compiler; the cross-check needs one for this machine.
    set(compiler --unset=CC)
    if(IDIOTLIGHT_HOST_CC)
        set(compiler "CC=${IDIOTLIGHT_HOST_CC}")
    endif()
    set(command "${IDIOTLIGHT_EXECUTABLE}" build "${spec}" -o "${folder}" --depfile "${stamp}")
    if(arg_AGENT)
        list(APPEND command --agent)
    endif()
    if(arg_SELF_TEST)
        list(APPEND command --self-test)
    endif()
    foreach(setting IN LISTS arg_SET)
        list(APPEND command --set "${setting}")
    endforeach()

    _idiotlight_watched("${stamp}" watched)
    set(stale FALSE)
    if(NOT watched OR NOT "${command}" STREQUAL "${_IDIOTLIGHT_COMMAND_${target}}")
        set(stale TRUE)
    endif()
    foreach(path IN LISTS watched IDIOTLIGHT_EXECUTABLE)
        # IS_NEWER_THAN also holds for equal times, so this way round a tie counts as fresh.
        if(NOT EXISTS "${path}" OR NOT "${stamp}" IS_NEWER_THAN "${path}")
            set(stale TRUE)
        endif()
    endforeach()

    if(stale)
        message(STATUS "Generating ${target} from ${arg_SPEC}")
        execute_process(COMMAND "${CMAKE_COMMAND}" -E env "${compiler}" ${command}
            RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE error)
        if(NOT status EQUAL 0)
            message(FATAL_ERROR "idiotlight could not build ${target}:\n ${error}")
        endif()
        set(_IDIOTLIGHT_COMMAND_${target} "${command}" CACHE INTERNAL "")
        _idiotlight_watched("${stamp}" watched)
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${watched} "${IDIOTLIGHT_EXECUTABLE}")

    add_library(${target} INTERFACE)
    target_include_directories(${target} INTERFACE "${folder}")
endfunction()
