"""Lesson reminders by text message. Outside production they are printed."""


class PrintedMessages:
    def create(self, *, to, body):
        print(f"SMS to {to}: {body}")


class SmsClient:
    def __init__(self):
        self.messages = PrintedMessages()


def remind(sms, number, lesson):
    sms.messages.create(to=number, body=f"Your lesson is saved: {lesson}")
