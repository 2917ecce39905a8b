blueprint:
  name: adaparl sets the thermostats
  description: >-
    Carries set-points and ranges from adaparl's guard to climate entities, and to no others than those chosen here.
    If the guard stays offline, it sets those that heat to the home's fallback, once.
  domain: automation
  input:
    topic:
      name: Topic
      description: adaparl/NAME/command, with the home's name.
      selector:
        text:
    thermostats:
      name: Thermostats
      selector:
        entity:
          multiple: true
          filter:
            domain: climate
    offline_minutes:
      name: Minutes until the fallback
      description: How long the guard may be offline. It needs the home's `discovery`.
      default: 30
      selector:
        number:
          min: 0
          max: 1440

# Several thermostats get their set-points in the same instant.
mode: queued
max: 64

trigger_variables:
  topic: !input topic
  offline_minutes: !input offline_minutes

variables:
  thermostats: !input thermostats
  fallback: "{{ states('sensor.' ~ ('adaparl ' ~ topic.split('/')[-2]) | slugify ~ '_fallback') }}"
  turned_down: "{{ state_attr('sensor.' ~ ('adaparl ' ~ topic.split('/')[-2]) | slugify ~ '_fallback', 'turned_down') or [] }}"

triggers:
  - id: command
    trigger: mqtt
    topic: !input topic
    qos: 1
  # A template, and no state trigger, so that it also fires if Home Assistant starts while the guard is offline.
  - id: offline
    trigger: template
    value_template: >-
      {% set guard = states['sensor.' ~ ('adaparl ' ~ topic.split('/')[-2]) | slugify ~ '_guard'] %}
      {{ guard is not none and guard.state == 'unavailable'
         and now() - guard.last_changed >= timedelta(minutes=offline_minutes) }}

actions:
  - choose:
      - conditions: "{{ trigger.id == 'offline' }}"
        sequence:
          # In shadow mode there is no fallback.
          - condition: "{{ fallback | is_number }}"
          - repeat:
              for_each: "{{ thermostats | select('is_state', ['heat', 'heat_cool', 'auto']) | list }}"
              sequence:
                # Home Assistant names a preset whenever a set-point equals its temperature. So Eco is left out of
                # this list, and what the guard itself has turned down is in no preset that anybody chose.
                - condition: >-
                    {{ repeat.item in turned_down or not is_state(repeat.item, 'auto') and
                       state_attr(repeat.item, 'preset_mode') | string | lower not in
                       ['away', 'away_indefinitely', 'holiday', 'vacation', 'boost', 'frost', 'frost_protection', 'antifrost'] }}
                - action: climate.set_temperature
                  target:
                    entity_id: "{{ repeat.item }}"
                  data: >-
                    {% set high = state_attr(repeat.item, 'target_temp_high') %}
                    {{ {'temperature': fallback} if high is none
                       else {'target_temp_low': fallback, 'target_temp_high': [high, fallback + 2] | max} }}
      - conditions: "{{ trigger.payload_json.entity_id in thermostats and 'temperature' in trigger.payload_json }}"
        sequence:
          - action: climate.set_temperature
            target:
              entity_id: "{{ trigger.payload_json.entity_id }}"
            data:
              temperature: "{{ trigger.payload_json.temperature }}"
      - conditions: "{{ trigger.payload_json.entity_id in thermostats }}"
        sequence:
          - action: climate.set_temperature
            target:
              entity_id: "{{ trigger.payload_json.entity_id }}"
            data:
              target_temp_low: "{{ trigger.payload_json.target_temp_low }}"
              target_temp_high: "{{ trigger.payload_json.target_temp_high }}"
