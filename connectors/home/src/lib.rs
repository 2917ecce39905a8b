//! Live homes: MQTT and HTTP in, and the guarded way back to the thermostat.
