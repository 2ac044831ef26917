// The list of the nodes that were left to a framework. weft_session.h has the rest.
#ifndef DRIVER_API_LEFT_NODES_H
#define DRIVER_API_LEFT_NODES_H

void left_nodes_clear(void);

#endif
