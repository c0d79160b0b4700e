<?xml version="1.0" encoding="UTF-8"?>
<!--
  A frame overruns a driver's default 512 kB of shared memory, so most of it is retransmitted in
  several rounds. By default the reader and the writer each wait 5 ms in every round. This shortens the
  reader's wait. With none at all, it would also request fragments that are still in flight.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_reader profile_name="actrec_prompt_reader" is_default_profile="true">
    <times>
      <heartbeatResponseDelay>
        <sec>0</sec>
        <nanosec>500000</nanosec>
      </heartbeatResponseDelay>
    </times>
  </data_reader>
</profiles>
