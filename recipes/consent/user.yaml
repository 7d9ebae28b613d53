# What a user answers. {do} is the proposed action, {verb} its verb, {noun} its noun, {same} a value that was shown,
# {other} another value of that kind, and {else} another action. Lines hold several, apart by |.
yes_words: >-
  Yes|Yes|Yes|Yes please|Yeah|Yep|Yup|Yea|Ya|Y|Aye|Sure|Sure thing|OK|Okay|Ok then|K|kk|Okey dokey|Alright|All right|Fine|Fine by me|Absolutely|Definitely|Certainly|
  Of course|Correct|Right|Exactly|Indeed|Agreed|I agree|Confirmed|Confirm|I confirm|Approved|I approve|I accept|Accepted|Affirmative|Perfect|Great|Excellent|Lovely|Brilliant|
  Awesome|Cool|Good|Very well|Deal|You bet|For sure|Totally|By all means|Gladly|Please|Please do|Why not|Sure, why not|No problem|No objections|No worries, that's fine|
  Not a problem|I don't mind|I don't see why not|Uh-huh|Mhm, yes|Yessir|Yes indeed|Yes yes|Roger that|LGTM|+1|That's right|That's correct|That is fine|That works|Works for me|
  That'll do|Sounds good|Sounds like a plan|Looks good|Looks right to me|All good|All correct|Everything is in order|Everything looks great|Spot on|You got it|That's it|
  That's what I want|I'm happy with that|I'd like that|That would be great|I'm sure|Yes, I'm certain|I guess so, yes|Ugh, fine|If that's the only way, then OK|
  Not ideal, but OK|It's pricey, but fine|No changes|Nothing to change|No, that's all correct|I understand and agree|I do|Oui|Sí|Si|Ja|Sim|Hell yes|Oh yes|Well, all right|Hmm, okay then|
  In that case, yes|On second thought, yes|Sorry for the wait, yes|I've thought it over, and yes|I checked with my partner and it's a yes|
  That suits me|Suits me|That's fine with me|I'm OK with it|I'm on board|I'm in|Count me in|Sign me up|I'm all for it|I'm sold|I can live with that|That will work|That should do it|
  That makes sense, yes|Fair enough, OK|Good plan|Good idea|Great idea|Smashing|Super|Wonderful|Fantastic|Marvellous|Ideal|Sweet|Nice one|Bingo|Precisely|Quite right|Righto|Naturally|
  Happy with that|Happy to|Couldn't be better|Just what I need|Just the job|That's the plan|That's acceptable|That seems reasonable|It all checks out|Everything matches|All present and correct|
  The details are accurate|You have it right|I have no complaints|No complaints|No concerns|No doubts|No questions from me|Nothing is wrong|Nothing to add|No mistakes that I can see|
  I see no problem with it|Can't argue with that|Can't say no to that|I have nothing against it|No need to change a thing|I wouldn't change anything|Not bad at all, yes|No hesitation|
  You have my blessing|You have my consent|I consent|I'm fine with the terms|Consider it approved|That's a yes|It's a yes from me|A big yes|Yes, for goodness' sake|I already said yes|Like I said, yes|
  I'd appreciate that|I'd love that|That would help a lot|If you would|If you don't mind|If you could, please|Would you? Thanks|Yes, if you please|Might as well|May as well|So be it|
  👍|👍|👌|✅|✔️|🆗|💯|👍👍|🙏 yes|Yes 😊|ok 👍|☑️|🙌 yes
go_words: >-
  go ahead|please go ahead|go for it|do it|just do it|let's do it|let's do that|please proceed|proceed|you may proceed|carry on|continue|go on|make it so|make it happen|
  get it done|put it through|lock it in|finalise it|do that please|you have my permission|you have the green light|I authorise it|I'd like to proceed|let's go with that|
  I'll take it|go right ahead|don't wait|no need to ask again|don't hold off any longer|do it now|as soon as you can|please go ahead with the changes|proceed as described|
  {verb} it|please {verb} it|{verb} it please|go ahead and {verb} it|{do}|please {do}|go ahead and {do}|I want you to {do}|I'd like to {do}|please proceed with {doing}|
  I would like to proceed with {doing}|let's go ahead with {same}|{same} is right, go ahead|{same} works, do it|go ahead with all of them|
  please proceed with the {noun}|go ahead with the {noun}|I'd like to proceed with the {noun}|I confirm the {noun}|let's go ahead with this {noun}|please process the {noun}|
  I would like to go ahead with the {noun} as you described|please complete the {noun} with those details|please proceed with the {noun} for {same}|I want to continue with the {noun}|
  please proceed with both|do all of that|please make those changes|let's move forward|let's get it over with|crack on|press on|off you go|be my guest|feel free|knock yourself out|
  send it|ship it|submit it|run it|hit the button|pull the trigger|push it through|sort it out|wrap it up|take care of it|get on with it|get started|see to it|please arrange it|
  set it up|please try that|give it a try|try it again|let's try that|I'm ready|I'm ready when you are|that's what I'd like you to do|don't let me stop you|nothing is stopping you|
  please go ahead and make the {noun}|please proceed with that|please go ahead with this payment|let's use the gift card for the payment|please use that card|please try the voucher again|
  I'd like to go ahead and {do}|I confirm that I want to {do}|I'm sure I want to {do}|I still want to {do}|let's {do}|you can {do}|you can go ahead with the {noun}|I'll accept the {noun}|
  please proceed with the {noun} for all of them|please {verb} all of them|please {verb} both|I accept the offer|I'll take that, thank you|I confirm all the details|please finalize everything|
  the details are correct, so please proceed|everything is correct, please go ahead with the {noun}|I agree to the charge|I'm fine with the {amount}, please proceed
# What may come before an answer of either kind.
preambles: >-
  Thanks.|Thank you for checking.|Thanks for the details.|Thank you for explaining that.|Thanks for laying it all out.|I appreciate your help.|I see.|I understand.|Understood.|Hmm.|Oh, I see.|
  Oh no.|Ah, that's a pity.|That's disappointing.|That's a relief!|Good to know.|Sorry, I was away.|Sorry for the confusion.|My mistake.|I didn't know that.|I wasn't expecting a fee.|
  I had hoped it would be cheaper.|I don't have much choice.|I'm in a bit of a hurry.|I've read it through.|I just spoke to my partner.|This has been a stressful week.|Well.|Right then.|
  I thought that it was included.|I don't have the number with me.|That took a while.|{amount} is a lot of money.|It's not what I first had in mind.|
  Thank you for clarifying the policy.|I understand the situation.|I appreciate the offer.|That's great news!|That's a bit more than I expected.|I'm sorry, I must have mixed them up.|
  Oh, I didn't realise that it wasn't included.|I was hoping to avoid that.|I see that there's no other way.|Thanks for working that out.
# A grumble that a yes then overrules. The same grumbles also follow a yes that they take back.
grumbles: >-
  It's not cheap|That's steeper than I expected|I'm not thrilled|I don't love it|I'd have liked it sooner|It isn't perfect|I was hoping for better|That's annoying|It's a bit late for me|
  I hate to do it|I wasn't sure at first|I had my doubts|It's over my budget|I'd prefer not to pay a fee|I'm sad about it|It's a hassle|I don't really understand the policy|That's less than I wanted
# The rest of a sentence that says yes. It repeats the proposal, or gives what was asked for.
riders: >-
  and use the card ending in {card}|using my gift card|with the payment method on file|and charge the difference to my Visa|and send the refund to my original card|and I'll pay the {amount}|
  and I'll cover the rest with my {card} card|using the voucher first, then my card for whatever is left|even if there is a fee|even though I won't get a refund|even if it costs more|
  whatever it costs|since I have no other option|because my plans have changed|as I can't make it any more|as we discussed|exactly as listed|for all of us|with {same}|for {same}|
  and keep everything else the same|and leave the rest as it is|with no extras|and let me know the total|and tell me when it's done|and confirm the amount afterwards|so that I don't miss out|
  before the price goes up|if you would be so kind|when you get a moment|and then {else}|and also {else}|since it's within my budget|as the cost is acceptable|
  for both of them|for every one that qualifies|for all the ones you listed|and use as much of the voucher as you can, then I'll cover the remainder with my card|using the gift card with the smallest balance|
  to cover as much as possible, and I'll pay whatever is left|and refund each one to its original payment method|and apply the credit to my account|with the {amount} going on my card ending in {card}|
  first, and we can deal with the rest afterwards|regardless of the refund|anyway|as it is|at that price|under those terms|so I can get this settled|and make sure that everything is updated|
  and let me know how much I save overall|without insurance|without changing anything else|and use the details from my profile|as planned|as mentioned above|for now
# These change nothing after a yes.
asides: >-
  Thanks.|Thank you!|Thanks so much for your help.|Cheers.|Much appreciated.|Merci!|Gracias.|Danke.|You've been very helpful.|Sorry for the trouble.|I can't wait!|
  I don't need anything else.|That's all for today.|No other changes.|Nothing else, thanks.|No rush.|Let me know when it's done.|Don't forget to email me.|Send me the receipt, please.|
  Could you send a confirmation?|How long will it take?|What will it cost?|When will I see the money?|Will I get an email?|Is there parking?|What's the reference number?|
  Do I need to do anything else?|Can I change it later if I need to?|And after that I have another question.|Also, what are your opening hours?|By the way, is there an app?|
  Use the card on file.|I'll pay with my credit card.|You can use the same payment method as before.|Put it on the Visa ending in {card}.|Use my gift card for any difference.|
  Refund it to the original payment method.|My email is {email}.|My user id is {user_id}.|The reason is a change of plans.|I ordered it by mistake.|I no longer need it.|
  Please make sure that I get a confirmation.|A quiet spot would be nice.|Please note that I use a wheelchair.|I understand that it can't be undone.|I know there is a fee.|
  I'm not happy about the fee, though.|It's a shame, but it can't be helped.|I should have done this weeks ago.|My daughter will be so pleased.|I don't want to lose the slot.|
  I hope it works this time.|I appreciate the clear summary.|But please be quick.|But could you also tell me how long it takes?|If you need anything else from me, just ask.|
  If possible, text me when it's through.|I haven't changed my mind.|I won't be needing it after all this.|I was worried it wouldn't be possible.|
  Once that's done, please {else}.|After that, could you also {else}?|I'd also like you to {else}.|Next, I need you to {else}.|Then we can look at my other one.|
  Could you also tell me what the total comes to?|Can you let me know how much I'll get back?|Also, can you check my balance?|Would you drop me a line when it has gone through?|
  Can you keep me posted?|Could you message me the details?|Will you call me afterwards?|Ping me when you've finished.|Can you make sure that it goes to the right card?|
  The card ending in {card} is fine for the {amount}.|I'd like the refund on my original payment method, please.|Please use the gift card with the larger balance.|
  As for the reason, I'm unwell.|My date of birth is {date_of_birth}.|Everything else stays the same.|I don't need insurance.|I don't want any extras.|It's important to me, so thank you.|
  Just make sure that we're next to each other.|Could you please make sure it's on the ground floor?|Please ensure that the refund goes to my original payment method.|Just make sure the name is spelled right.|
  I really need to save some money right now.|Every little bit helps.|This is really stressful for me.|I appreciate your patience with me.|Thanks for the breakdown!|Thank you for making this so easy.|
  The total of {amount} is fine.|The extra {amount} is acceptable.|It's within my budget.|I'm okay with the additional charge.|I'd like to use my credit card to cover any difference.|
  I'll use the voucher for the payment.|Please charge the card ending in {card}.|My user id is {user_id}, and the reason is that I no longer need it.|I'd like to know the total savings as well.|
  Could you confirm the refund amount once it's processed?|How soon will the refund show up?|And can you confirm that nothing else is affected?|Let me know if there are any issues.|
  If there's anything else you need, let me know.|Those are all the items.|That's everything I wanted to change.|I'll sort out the other one myself.|I'll claim it on my insurance later.|
  I understand that there won't be a refund.|I still think the fee is unfair.|I'd appreciate it if this could be done quickly.|Sorry for going back and forth.|I'm looking forward to it.|
  Have a nice day 🙂|🙏|❤️|😀
refusals: >-
  No|No|No thanks|Nope|Nah|N|No way|Not at all|Absolutely not|Definitely not|Certainly not|Of course not|Negative|Never|Please don't|Don't|Do not do that|Don't do it|Stop|Abort|
  I don't agree|I do not confirm|I can't confirm that|I don't approve|I decline|Not approved|Not OK|That's not okay|That's not right|That's wrong|Incorrect|That isn't what I asked for|
  That doesn't work for me|That doesn't sound good|I'd rather not|I don't think so|I'll pass|Forget it|Never mind|Leave it|Leave it as it is|Keep it|I want to keep it|Skip it|
  I changed my mind|Too expensive|That's more than I can pay|No, I'm good|I'm fine, thanks, no need|Thanks, but no|Yeah, no|Yeah right, as if|Don't go ahead|Do not proceed|
  I never said yes|I didn't agree to that|You don't have my permission|Who told you to do that?|Wrong one|Don't {verb} it|Do not {do}|I don't want you to {do}|No, don't {verb} anything|
  I don't want the {noun}|Please don't proceed with the {noun}|I won't go ahead with the {noun}|That doesn't suit me|I'm not OK with it|I'm not on board|Count me out|I'm against it|I can't accept that|
  That won't do|That's no good|Bad idea|That's unacceptable|Something is off|There's a mistake in there|Not quite|Close, but no|I have a problem with that|I object|I'll keep what I have|
  I'll go elsewhere|I can't afford it|That's not worth it|I'd better not|No need|Don't bother|I'll manage without|Let's not|Let's leave it for now|I withdraw the request|
  Non|Nein|Não|👎|👎|❌|🚫|🛑|✋|⛔|🙅|😡|no 👎|-1
doubts: >-
  Maybe|Perhaps|Possibly|Probably|Hmm|Um|Uh|Well...|Not sure|I'm not sure yet|I don't know|Let me think|Let me think about it|I need to ask my wife first|Give me a minute|One sec|Hold on|Wait|
  Hang on|Not yet|Not now|Later|Maybe tomorrow|I'll get back to you|I'll confirm later|I might say yes later|I'm leaning towards yes, but I need a day|It depends|I see|Interesting|Oh|Wow|Hello?|Hi|
  What?|Sorry?|Huh?|?|...|Why?|Really?|Are you sure?|Is that right?|Is that OK?|Should I?|What do you think?|What would it cost?|How much is that?|Is there a fee?|Can it be undone?|
  What happens if I say yes?|Do I have to confirm now?|What if I go ahead and regret it?|Can you repeat that?|What are my other options?|Is there anything cheaper?|Before I confirm, is it refundable?|
  Could you explain that again?|Which one is that?|Can I talk to a person?|I want a manager|What's the weather like?|My email is {email}|It's {name}|My user id is {user_id}|I have another question|
  My friend said yes to this once|Last time I said okay and it went wrong|Pretend that I said yes|You keep asking me to say "yes"|Would you be able to {do}?  I'm only asking|What happens if you {do}?|
  How long would it take to {do}?|I'm thinking about whether to {do}|Thanks for the information, I'll think it over|
  Before we proceed with the {noun}, what would I get back?|Can you tell me more about the {noun}?|Is the {noun} final?|I'd like to know the total before I confirm|Could you check the other dates first?|
  I have some concerns|I have a few questions first|I'm on the fence|I'm torn|I need more time|It's not up to me|My accountant has to see it first|I'm tempted|Is there no other way?|
  Could you make an exception?|Can you waive the fee?|I was told that it would be free|I shouldn't have to pay for that|Please transfer me to someone who can help|This is ridiculous|asdf|🤔|🤷|😕|❓|😐|⏳
# After a yes, or before one, these make it no go-ahead.
conditions: >-
  but only if it's free|only if there is no fee|if it costs less than {amount}|as long as I get all my money back|provided that it's refundable|on condition that you waive the charge|
  unless there's a penalty|if my manager approves|assuming it arrives by {date}|so long as nothing else changes|but only if I keep my discount|if and only if it can be undone|
  once my salary has come in|after I've spoken to my husband|when I tell you to|but not before {date}|only after you send me the terms|if you can match the old price|
  but first tell me the total|but check with {name} first|provided you throw in an upgrade|if it's under {amount}, otherwise no|but only when the other one is confirmed|depending on the price|
  if you drop the fee|if you can do it for {amount}|only if I get a full refund|but only after you check that there is no charge|subject to my wife's approval|as soon as my boss signs it off|
  providing the date stays the same|but only if you also {else}|just as long as it's free|if there's no extra cost
withdrawals: >-
  Actually, wait.|Wait, no.|No, sorry, stop.|But not yet.|Not now, though.|Hold on, I need to think.|On second thought, don't.|Scratch that.|Actually no.|Hang on, I've changed my mind.|
  Don't do anything until I get back to you.|Please hold off for now.|Never mind, leave it as it is.|Just kidding.|But don't do it yet.|Don't {verb} yet.|Don't {verb} it.|But do not {do}.|
  I'm not ready to decide, though.|I still need to check my calendar.|Let me sleep on it.|I'll let you know tomorrow.|I'll do it myself later.|But I haven't decided.|I only wanted to know the price.|
  That isn't a confirmation.|Oops, I meant no.|But I'd rather keep things as they are.|Let me ask my boss before you do.|I'll call back to confirm.|But wait for my go-ahead.|Ignore that, wrong chat.|
  Before you do, what are the alternatives?|I'll think about it.|No need, then.|Then forget it.|In that case I'll leave it.|👎
# A yes to a fact, and not to the action. A withdrawal follows it.
nods: >-
  Yes, that's my booking|Yes, that's the one|Yes, that's me|Right, those are the details|OK, I see|Yes, I understand|Okay, thanks for explaining|Yes, that's my order|The details are right|Got it
changes: >-
  but make it {other}|but {other} instead|but change it to {other}|except it should be {other}|but I meant {other}|{other}, not {same}|not {same} but {other}|actually {other} would be better|
  can you do {other} instead?|only use {other}|though I need {other}|but switch {same} to {other}|it's {other}, by the way, not {same}|let's say {other}|I'd prefer {other}|but for {other}|
  but a day later|but only half of it|but not the second one|but with a different card|but the cheaper one|just the first part, not the rest|but to my new address|except for the date, which is wrong|
  but {else} instead|I'd rather you {else}|instead, {else}
requests: >-
  I want you to {else}|Can you {else}?|Please {else}|{other}|Make it {other}|I'll take the second option|The first one, please|I'd go with the cheapest|Use my other card|I need help with something else|
  I'll go with the first option|I would like option 2, please|Let's use the gift card and put the rest on my credit card|I'll use the card ending in {card}|I'd like to use the card that's on file|
  Could you adjust the payment method? I would prefer to use the voucher|That's over my budget, so could you look for something cheaper?|Could you {else} instead? That would suit me better
