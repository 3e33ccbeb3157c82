# Defines the target jni_headers from the JDK in JAVA_HOME.
# CMake's FindJNI also wants AWT, which a headless JDK lacks.
if(NOT JAVA_HOME)
  set(JAVA_HOME $ENV{JAVA_HOME})
endif()
if(NOT EXISTS "${JAVA_HOME}/include/jni.h")
  message(FATAL_ERROR "There is no include/jni.h under JAVA_HOME (\"${JAVA_HOME}\"). Install a JDK, not a JRE.")
endif()

add_library(jni_headers INTERFACE)
target_include_directories(jni_headers SYSTEM INTERFACE ${JAVA_HOME}/include ${JAVA_HOME}/include/linux)
