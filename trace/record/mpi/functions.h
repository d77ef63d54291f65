/* The MPI functions that are traced: name, Fortran's name, activity, handler, and the places of its
 * arguments, as in the MPI standard's C bindings. */
#pragma once

#define DATA(at) .data = {(at), (at) + 1, SHAPE_ONE}
#define SENDS DATA(2), .peer = 4, .tag = 5, .communicator = 6
#define RECEIVES .source = 4, .source_tag = 5, .communicator = 6
#define DEFERS(how) .request = 7, .flags = MESSAGE_DEFERRED | (how)
#define PERSISTS .request = 7, .is_persistent = true
#define EXCHANGES(at)                                                                              \
    DATA(2), .peer = 4, .tag = 5, .source = (at), .source_tag = (at) + 1,                          \
             .communicator = (at) + 2, .status = (at) + 3, .takes_message = true
#define PROBES .source = 1, .source_tag = 2, .communicator = 3
#define MANY .requests = 1, .request = 2
#define PEEKS .is_poll = true, .keeps_requests = true
#define ON(at) .communicator = (at)
#define SHAPED(count, type, shape) .data = {(count), (type), SHAPE_##shape}
#define IN_PLACE(at, count, type, shape)                                                           \
    .buffer = (at), .in_place = {(count), (type), SHAPE_##shape}
#define LOOSE .flags = MAY_WAIT_FOR_ALL
#define MAKES(at) ON(1), LOOSE, .result = (at)
#define DUPLICATES(at) MAKES(at), .origin = ORIGIN_DUPLICATE
#define GATHERS(at) .result = (at), .origin = ORIGIN_ORPHAN
#define BRIDGES(at, kind)                                                                          \
    LOOSE, .result = (at), .origin = ORIGIN_BRIDGE, .bridge_kind = BRIDGE_##kind
#define PARTS .partitions = 2, DATA(3), .peer = 5, .tag = 6, .communicator = 7, .request = 9
#define UNMODELLED .is_unmodelled = true
#define TARGET(at) .peer = (at), UNMODELLED

/* A collective, its form that does not block, and its persistent form. `at` is its communicator. */
#define THREE_FORMS(X, name, lower, at, ...)                                                       \
    X(name, lower, COLLECTIVE, collective, ON(at), __VA_ARGS__)                                    \
    X(I##lower, i##lower, COLLECTIVE, collective, ON(at), .request = (at) + 1, __VA_ARGS__)        \
    X(name##_init, lower##_init, MANAGE, collective_init, ON(at), .request = (at) + 2, __VA_ARGS__)

#define MPI_FUNCTIONS(X)                                                                           \
    X(Init, init, MANAGE, init, .flags = 0)                                                        \
    X(Init_thread, init_thread, MANAGE, init, .flags = 0)                                          \
    X(Finalize, finalize, MANAGE, finalize, .flags = 0)                                            \
    X(Session_init, session_init, MANAGE, init, .result = 3)                                       \
    X(Session_finalize, session_finalize, MANAGE, finalize, .result = 1)                           \
    X(Abort, abort, MANAGE, state, .flags = 0)                                                     \
    X(Probe, probe, RECEIVE, receive, PROBES, .status = 4)                                         \
    X(Mprobe, mprobe, RECEIVE, receive, PROBES, .status = 5, .takes_message = true)                \
    X(Iprobe, iprobe, RECEIVE, probe, PROBES, .flag = 4, .status = 5)                              \
    X(Improbe, improbe, RECEIVE, probe, PROBES, .flag = 4, .status = 6, .takes_message = true)     \
    X(Start, start, SEND, start, .request = 1)                                                     \
    X(Startall, startall, SEND, start, MANY)                                                       \
    X(Wait, wait, RECEIVE, completion, .request = 1, .status = 2)                                  \
    X(Test, test, RECEIVE, completion, .request = 1, .flag = 2, .status = 3)                       \
    X(Waitall, waitall, RECEIVE, completion, MANY, .status = 3)                                    \
    X(Testall, testall, RECEIVE, completion, MANY, .flag = 3, .status = 4)                         \
    X(Waitany, waitany, RECEIVE, completion, MANY, .index = 3, .status = 4)                        \
    X(Testany, testany, RECEIVE, completion, MANY, .index = 3, .flag = 4, .status = 5)             \
    X(Waitsome, waitsome, RECEIVE, completion, MANY, .done = 3, .index = 4, .status = 5)           \
    X(Testsome, testsome, RECEIVE, completion, MANY, .done = 3, .index = 4, .status = 5,           \
      .is_poll = true)                                                                             \
    X(Request_get_status, request_get_status, RECEIVE, completion, PEEKS, .request = 1, .flag = 2, \
      .status = 3)                                                                                 \
    X(Request_get_status_all, request_get_status_all, RECEIVE, completion, PEEKS, MANY, .flag = 3, \
      .status = 4)                                                                                 \
    X(Request_get_status_any, request_get_status_any, RECEIVE, completion, PEEKS, MANY,            \
      .index = 3, .flag = 4, .status = 5)                                                          \
    X(Request_get_status_some, request_get_status_some, RECEIVE, completion, PEEKS, MANY,          \
      .done = 3, .index = 4, .status = 5)                                                          \
    X(Pready, pready, SEND, ready, .request = 2)                                                   \
    X(Pready_range, pready_range, SEND, ready, .index = 1, .done = 2, .request = 3)                \
    X(Pready_list, pready_list, SEND, ready, .partitions = 1, .request = 3)                        \
    X(Parrived, parrived, RECEIVE, poll, .flags = 0)                                               \
    X(Psend_init, psend_init, MANAGE, partitioned_init, PARTS, .flags = MESSAGE_DEFERRED)          \
    X(Precv_init, precv_init, MANAGE, partitioned_init, PARTS, .takes_message = true)              \
    X(Buffer_flush, buffer_flush, SEND, state, .flags = 0)                                         \
    X(Comm_flush_buffer, comm_flush_buffer, SEND, state, .flags = 0)                               \
    X(Session_flush_buffer, session_flush_buffer, SEND, state, .flags = 0)                         \
    X(Request_free, request_free, MANAGE, free, .request = 1)                                      \
    X(Cancel, cancel, MANAGE, cancel, .request = 1)                                                \
    THREE_FORMS(X, Barrier, barrier, 1, .flags = WAITS_FOR_ALL)                                    \
    X(Comm_split, comm_split, MANAGE, new_communicator, MAKES(4), .colour = 2)                     \
    X(Comm_split_type, comm_split_type, MANAGE, new_communicator, MAKES(5))                        \
    X(Comm_create, comm_create, MANAGE, new_communicator, MAKES(3))                                \
    X(Cart_create, cart_create, MANAGE, new_communicator, MAKES(6))                                \
    X(Cart_sub, cart_sub, MANAGE, new_communicator, MAKES(3))                                      \
    X(Graph_create, graph_create, MANAGE, new_communicator, MAKES(6))                              \
    X(Dist_graph_create, dist_graph_create, MANAGE, new_communicator, MAKES(9))                    \
    X(Dist_graph_create_adjacent, dist_graph_create_adjacent, MANAGE, new_communicator, MAKES(10)) \
    X(Intercomm_merge, intercomm_merge, MANAGE, new_communicator, MAKES(3))                        \
    X(Comm_dup, comm_dup, MANAGE, new_communicator, DUPLICATES(2))                                 \
    X(Comm_dup_with_info, comm_dup_with_info, MANAGE, new_communicator, DUPLICATES(3))             \
    X(Comm_idup, comm_idup, MANAGE, new_communicator, DUPLICATES(2), .request = 3)                 \
    X(Comm_idup_with_info, comm_idup_with_info, MANAGE, new_communicator, DUPLICATES(3),           \
      .request = 4)                                                                                \
    X(Comm_create_group, comm_create_group, MANAGE, new_communicator, ON(1), GATHERS(4))           \
    X(Intercomm_create, intercomm_create, MANAGE, new_communicator, ON(1), GATHERS(6))             \
    X(Comm_create_from_group, comm_create_from_group, MANAGE, new_communicator, GATHERS(5))        \
    X(Intercomm_create_from_groups, intercomm_create_from_groups, MANAGE, new_communicator,        \
      GATHERS(8))                                                                                  \
    X(Type_free, type_free, MANAGE, poll, .flags = 0)                                              \
    X(Comm_create_keyval, comm_create_keyval, MANAGE, new_key, .flags = 0)                         \
    X(Keyval_create, keyval_create, MANAGE, new_key, .flags = 0)                                   \
    X(Comm_free, comm_free, MANAGE, communicator_end, .result = 1)                                 \
    X(Comm_disconnect, comm_disconnect, MANAGE, communicator_end, .result = 1)                     \
    X(Comm_spawn, comm_spawn, MANAGE, new_communicator, ON(6), BRIDGES(7, SPAWN))                  \
    X(Comm_spawn_multiple, comm_spawn_multiple, MANAGE, new_communicator, ON(7),                   \
      BRIDGES(8, SPAWN))                                                                           \
    X(Comm_accept, comm_accept, MANAGE, new_communicator, ON(4), BRIDGES(5, ACCEPT))               \
    X(Comm_connect, comm_connect, MANAGE, new_communicator, ON(4), BRIDGES(5, CONNECT))            \
    X(Comm_join, comm_join, MANAGE, new_communicator, BRIDGES(2, JOIN))                            \
    X(Win_create_dynamic, win_create_dynamic, MANAGE, state, .flags = 0)                           \
    X(Win_free, win_free, MANAGE, state, .flags = 0)                                               \
    X(Fetch_and_op, fetch_and_op, RECEIVE, state, UNMODELLED)                                      \
    X(Compare_and_swap, compare_and_swap, RECEIVE, state, UNMODELLED)                              \
    X(Win_wait, win_wait, RECEIVE, state, UNMODELLED)                                              \
    X(Win_lock, win_lock, RECEIVE, state, UNMODELLED)                                              \
    X(Win_lock_all, win_lock_all, RECEIVE, state, .flags = 0)                                      \
    X(Win_start, win_start, RECEIVE, state, UNMODELLED)                                            \
    X(Win_post, win_post, SEND, state, UNMODELLED)                                                 \
    X(Win_complete, win_complete, SEND, state, UNMODELLED)                                         \
    X(Win_unlock, win_unlock, SEND, state, .flags = 0)                                             \
    X(Win_unlock_all, win_unlock_all, SEND, state, .flags = 0)                                     \
    X(Win_flush, win_flush, SEND, state, .flags = 0)                                               \
    X(Win_flush_all, win_flush_all, SEND, state, .flags = 0)                                       \
    X(Win_flush_local, win_flush_local, SEND, state, .flags = 0)                                   \
    X(Win_flush_local_all, win_flush_local_all, SEND, state, .flags = 0)                           \
    X(Win_fence, win_fence, COLLECTIVE, state, UNMODELLED)                                         \
    X(Win_test, win_test, RECEIVE, poll, .flags = 0)                                               \
    X(File_open, file_open, FILE, file_open, .flags = 0)                                           \
    X(File_close, file_close, FILE, file_close, .flags = 0)                                        \
    X(File_delete, file_delete, FILE, file_delete, .flags = 0)                                     \
    X(File_set_size, file_set_size, FILE, file, .flags = 0)                                        \
    X(File_preallocate, file_preallocate, FILE, file, .flags = 0)                                  \
    X(File_set_view, file_set_view, FILE, file, .flags = 0)                                        \
    X(File_sync, file_sync, FILE, file, .flags = 0)                                                \
    X(File_seek, file_seek, FILE, file, .flags = 0)                                                \
    X(File_seek_shared, file_seek_shared, FILE, file, .flags = 0)                                  \
    X(File_read_all_end, file_read_all_end, FILE, file, .flags = 0)                                \
    X(File_read_at_all_end, file_read_at_all_end, FILE, file, .flags = 0)                          \
    X(File_read_ordered_end, file_read_ordered_end, FILE, file, .flags = 0)                        \
    X(File_write_all_end, file_write_all_end, FILE, file, .flags = 0)                              \
    X(File_write_at_all_end, file_write_at_all_end, FILE, file, .flags = 0)                        \
    X(File_write_ordered_end, file_write_ordered_end, FILE, file, .flags = 0)

/* These have a twin whose name ends in _c, with 64-bit counts. */
#define MPI_COUNTED_FUNCTIONS(X)                                                                   \
    X(Win_create, win_create, MANAGE, state, .flags = 0)                                           \
    X(Win_allocate, win_allocate, MANAGE, state, .flags = 0)                                       \
    X(Win_allocate_shared, win_allocate_shared, MANAGE, state, .flags = 0)                         \
    X(Send, send, SEND, send, SENDS)                                                               \
    X(Isend, isend, SEND, send, SENDS, DEFERS(0))                                                  \
    X(Send_init, send_init, MANAGE, send_init, SENDS, PERSISTS)                                    \
    X(Bsend, bsend, SEND, send, SENDS)                                                             \
    X(Ibsend, ibsend, SEND, send, SENDS, DEFERS(0))                                                \
    X(Bsend_init, bsend_init, MANAGE, send_init, SENDS, PERSISTS)                                  \
    X(Rsend, rsend, SEND, send, SENDS)                                                             \
    X(Irsend, irsend, SEND, send, SENDS, DEFERS(0))                                                \
    X(Rsend_init, rsend_init, MANAGE, send_init, SENDS, PERSISTS)                                  \
    X(Ssend, ssend, SEND, send, SENDS, .flags = MESSAGE_SYNCHRONOUS)                               \
    X(Issend, issend, SEND, send, SENDS, DEFERS(MESSAGE_SYNCHRONOUS))                              \
    X(Ssend_init, ssend_init, MANAGE, send_init, SENDS, PERSISTS, .flags = MESSAGE_SYNCHRONOUS)    \
    X(Recv, recv, RECEIVE, receive, RECEIVES, .status = 7, .takes_message = true)                  \
    X(Irecv, irecv, MANAGE, post, RECEIVES, .request = 7)                                          \
    X(Recv_init, recv_init, MANAGE, post, RECEIVES, PERSISTS)                                      \
    X(Sendrecv, sendrecv, RECEIVE, receive, EXCHANGES(9))                                          \
    X(Sendrecv_replace, sendrecv_replace, RECEIVE, receive, EXCHANGES(6))                          \
    X(Isendrecv, isendrecv, SEND, post, DATA(2), .peer = 4, .tag = 5, .source = 9,                 \
      .source_tag = 10, ON(11), .request = 12, .flags = MESSAGE_DEFERRED)                          \
    X(Isendrecv_replace, isendrecv_replace, SEND, post, DATA(2), .peer = 4, .tag = 5, .source = 6, \
      .source_tag = 7, ON(8), .request = 9, .flags = MESSAGE_DEFERRED)                             \
    X(Comm_detach_buffer, comm_detach_buffer, SEND, state, .flags = 0)                             \
    X(Session_detach_buffer, session_detach_buffer, SEND, state, .flags = 0)                       \
    X(Mrecv, mrecv, RECEIVE, state, .flags = 0)                                                    \
    X(Imrecv, imrecv, MANAGE, state, .flags = 0)                                                   \
    X(Buffer_detach, buffer_detach, SEND, state, .flags = 0)                                       \
    X(Pack, pack, PACK, poll, DATA(2))                                                             \
    X(Unpack, unpack, PACK, poll, DATA(5))                                                         \
    THREE_FORMS(X, Bcast, bcast, 5, DATA(2), .root = 4, .flags = WAITS_FOR_ROOT)                   \
    THREE_FORMS(X, Reduce, reduce, 7, DATA(3), .root = 6, .flags = ROOT_WAITS_FOR_ALL)             \
    THREE_FORMS(X, Allreduce, allreduce, 6, DATA(3), .flags = WAITS_FOR_ALL)                       \
    THREE_FORMS(X, Gather, gather, 8, DATA(2), IN_PLACE(1, 5, 6, ONE), .root = 7,                  \
                .flags = ROOT_WAITS_FOR_ALL)                                                       \
    THREE_FORMS(X, Gatherv, gatherv, 9, DATA(2), IN_PLACE(1, 5, 7, OWN), .root = 8, LOOSE)         \
    THREE_FORMS(X, Scatter, scatter, 8, DATA(5), IN_PLACE(4, 2, 3, ONE), .root = 7,                \
                .flags = WAITS_FOR_ROOT)                                                           \
    THREE_FORMS(X, Scatterv, scatterv, 9, DATA(6), IN_PLACE(5, 2, 4, OWN), .root = 8,              \
                .flags = WAITS_FOR_ROOT)                                                           \
    THREE_FORMS(X, Allgather, allgather, 7, DATA(2), IN_PLACE(1, 5, 6, ONE),                       \
                .flags = WAITS_FOR_ALL)                                                            \
    THREE_FORMS(X, Allgatherv, allgatherv, 8, DATA(2), IN_PLACE(1, 5, 7, OWN), LOOSE)              \
    THREE_FORMS(X, Alltoall, alltoall, 7, SHAPED(2, 3, EACH), IN_PLACE(1, 5, 6, EACH),             \
                .flags = WAITS_FOR_ALL)                                                            \
    THREE_FORMS(X, Alltoallv, alltoallv, 9, SHAPED(2, 4, SUM), IN_PLACE(1, 6, 8, SUM), LOOSE)      \
    THREE_FORMS(X, Alltoallw, alltoallw, 9, SHAPED(2, 4, TYPED), IN_PLACE(1, 6, 8, TYPED), LOOSE)  \
    THREE_FORMS(X, Reduce_scatter, reduce_scatter, 6, SHAPED(3, 4, SUM),                           \
                .audience = FOR_LOCAL_GROUP, LOOSE)                                                \
    THREE_FORMS(X, Reduce_scatter_block, reduce_scatter_block, 6, SHAPED(3, 4, EACH),              \
                .audience = FOR_LOCAL_GROUP, .flags = WAITS_FOR_ALL)                               \
    THREE_FORMS(X, Scan, scan, 6, DATA(3), LOOSE)                                                  \
    THREE_FORMS(X, Exscan, exscan, 6, DATA(3), LOOSE)                                              \
    THREE_FORMS(X, Neighbor_allgather, neighbor_allgather, 7, DATA(2), LOOSE)                      \
    THREE_FORMS(X, Neighbor_allgatherv, neighbor_allgatherv, 8, DATA(2), LOOSE)                    \
    THREE_FORMS(X, Neighbor_alltoall, neighbor_alltoall, 7, SHAPED(2, 3, EACH),                    \
                .audience = FOR_NEIGHBOURS, LOOSE)                                                 \
    THREE_FORMS(X, Neighbor_alltoallv, neighbor_alltoallv, 9, SHAPED(2, 4, SUM),                   \
                .audience = FOR_NEIGHBOURS, LOOSE)                                                 \
    THREE_FORMS(X, Neighbor_alltoallw, neighbor_alltoallw, 9, SHAPED(2, 4, TYPED),                 \
                .audience = FOR_NEIGHBOURS, LOOSE)                                                 \
    X(Put, put, SEND, state, DATA(2), TARGET(4))                                                   \
    X(Get, get, RECEIVE, state, DATA(2), TARGET(4))                                                \
    X(Accumulate, accumulate, SEND, state, DATA(2), TARGET(4))                                     \
    X(Rput, rput, SEND, state, DATA(2), TARGET(4))                                                 \
    X(Rget, rget, RECEIVE, state, DATA(2), TARGET(4))                                              \
    X(Raccumulate, raccumulate, SEND, state, DATA(2), TARGET(4))                                   \
    X(Get_accumulate, get_accumulate, RECEIVE, state, DATA(5), TARGET(7))                          \
    X(Rget_accumulate, rget_accumulate, RECEIVE, state, DATA(5), TARGET(7))                        \
    X(File_read, file_read, FILE, file, DATA(3))                                                   \
    X(File_read_all, file_read_all, FILE, file, DATA(3))                                           \
    X(File_read_shared, file_read_shared, FILE, file, DATA(3))                                     \
    X(File_read_ordered, file_read_ordered, FILE, file, DATA(3))                                   \
    X(File_iread, file_iread, FILE, file, DATA(3))                                                 \
    X(File_iread_all, file_iread_all, FILE, file, DATA(3))                                         \
    X(File_iread_shared, file_iread_shared, FILE, file, DATA(3))                                   \
    X(File_read_all_begin, file_read_all_begin, FILE, file, DATA(3))                               \
    X(File_read_ordered_begin, file_read_ordered_begin, FILE, file, DATA(3))                       \
    X(File_read_at, file_read_at, FILE, file, DATA(4))                                             \
    X(File_read_at_all, file_read_at_all, FILE, file, DATA(4))                                     \
    X(File_iread_at, file_iread_at, FILE, file, DATA(4))                                           \
    X(File_iread_at_all, file_iread_at_all, FILE, file, DATA(4))                                   \
    X(File_read_at_all_begin, file_read_at_all_begin, FILE, file, DATA(4))                         \
    X(File_write, file_write, FILE, file, DATA(3))                                                 \
    X(File_write_all, file_write_all, FILE, file, DATA(3))                                         \
    X(File_write_shared, file_write_shared, FILE, file, DATA(3))                                   \
    X(File_write_ordered, file_write_ordered, FILE, file, DATA(3))                                 \
    X(File_iwrite, file_iwrite, FILE, file, DATA(3))                                               \
    X(File_iwrite_all, file_iwrite_all, FILE, file, DATA(3))                                       \
    X(File_iwrite_shared, file_iwrite_shared, FILE, file, DATA(3))                                 \
    X(File_write_all_begin, file_write_all_begin, FILE, file, DATA(3))                             \
    X(File_write_ordered_begin, file_write_ordered_begin, FILE, file, DATA(3))                     \
    X(File_write_at, file_write_at, FILE, file, DATA(4))                                           \
    X(File_write_at_all, file_write_at_all, FILE, file, DATA(4))                                   \
    X(File_iwrite_at, file_iwrite_at, FILE, file, DATA(4))                                         \
    X(File_iwrite_at_all, file_iwrite_at_all, FILE, file, DATA(4))                                 \
    X(File_write_at_all_begin, file_write_at_all_begin, FILE, file, DATA(4))

/* Those that programs call most often, with how many arguments each has. The compiler makes a copy
 * of its handler for each, in which the places above are constants. */
#define MPI_FREQUENT_FUNCTIONS(X)                                                                  \
    X(Send, send, 6)                                                                               \
    X(Isend, send, 7)                                                                              \
    X(Recv, receive, 7)                                                                            \
    X(Sendrecv, receive, 12)                                                                       \
    X(Irecv, post, 7)                                                                              \
    X(Wait, completion, 2)                                                                         \
    X(Waitall, completion, 3)                                                                      \
    X(Waitany, completion, 4)                                                                      \
    X(Test, completion, 3)                                                                         \
    X(Testany, completion, 5)                                                                      \
    X(Iprobe, probe, 5)                                                                            \
    X(Allreduce, collective, 6)
